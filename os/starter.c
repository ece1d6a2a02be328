/* See starter.h. */
#include "os/starter.h"

#include "os/wait.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The default would take 8 MB of `ulimit -d`. */
enum { STARTER_STACK_BYTES = 1 << 20 };

/* ---- What the process has ---- */

static void add_processors_of(struct starter *starter, pid_t thread_id) {
    cpu_set_t allowed[MOST_OS_PROCESSORS / CPU_SETSIZE];
    if (sched_getaffinity(thread_id, sizeof allowed, allowed) == 0)
        CPU_OR_S(sizeof allowed, starter->processors, starter->processors, allowed);
}

/* Linux keeps all of these for each thread. The process's processors are those that any of its threads may
 * use, as when they are counted for the heaps, and its scheduling is that of its first thread, as in ps. */
static void read_scheduling(struct starter *starter) {
    add_processors_of(starter, 0);
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        add_processors_of(starter, (pid_t)strtol(entry->d_name, NULL, 10));
    if (threads)
        closedir(threads);
    starter->policy = sched_getscheduler(getpid());
    sched_getparam(getpid(), &starter->priority);
    starter->nice = getpriority(PRIO_PROCESS, (id_t)getpid());
}

/* What the system refuses stays as it was inherited. */
static void adopt_scheduling(const struct starter *starter) {
    sched_setaffinity(0, sizeof starter->processors, starter->processors);
    setpriority(PRIO_PROCESS, (id_t)gettid(), starter->nice);
    pthread_setschedparam(pthread_self(), starter->policy, &starter->priority);
}

/* ---- The thread ---- */

static void set_has_errand(struct starter *starter, bool has_errand) {
    store_release(&starter->has_errand, has_errand);
    futex_wake_all(&starter->has_errand);
}

static void await_has_errand(struct starter *starter, bool has_errand) {
    while (load_acquire(&starter->has_errand) != has_errand)
        futex_wait(&starter->has_errand, !has_errand, 0);
}

static void *run_errands(void *argument) {
    struct starter *starter = argument;
    adopt_scheduling(starter);
    for (;;) {
        await_has_errand(starter, true);
        if (!starter->errand)
            return NULL;
        starter->errand(starter->argument);
        set_has_errand(starter, false);
    }
}

static bool ensure_running(struct starter *starter) {
    pthread_attr_t attributes;
    if (!starter->is_running && pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, STARTER_STACK_BYTES);
        starter->is_running =
            helper_thread_start_with(&attributes, &starter->thread, "harrow-starter", run_errands, starter);
        pthread_attr_destroy(&attributes);
    }
    return starter->is_running;
}

void starter_create(struct starter *starter) {
    *starter = (struct starter){.mutex = PTHREAD_MUTEX_INITIALIZER};
    read_scheduling(starter);
    ensure_running(starter);
}

void starter_destroy(struct starter *starter) {
    if (!starter->is_running)
        return;
    starter->errand = NULL;
    set_has_errand(starter, true);
    pthread_join(starter->thread, NULL);
    starter->is_running = false;
}

void starter_forget_thread(struct starter *starter) {
    pthread_mutex_init(&starter->mutex, NULL);
    starter->is_running = false;
    starter->has_errand = false;
}

/* ---- Errands ---- */

void starter_call(struct starter *starter, void (*errand)(void *), void *argument) {
    pthread_mutex_lock(&starter->mutex);
    if (ensure_running(starter)) {
        starter->errand = errand;
        starter->argument = argument;
        set_has_errand(starter, true);
        await_has_errand(starter, false);
    } else {
        errand(argument);
    }
    pthread_mutex_unlock(&starter->mutex);
}

struct start {
    pthread_t *thread;
    const char *name;
    void *(*body)(void *);
    void *argument;
    bool has_started;
};

static void start_thread(void *argument) {
    struct start *start = argument;
    start->has_started = helper_thread_start(start->thread, start->name, start->body, start->argument);
}

bool starter_start(struct starter *starter, pthread_t *thread, const char *name, void *(*body)(void *),
                   void *argument) {
    struct start start = {thread, name, body, argument, false};
    starter_call(starter, start_thread, &start);
    return start.has_started;
}
