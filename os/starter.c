/* See starter.h. */
#include "os/starter.h"

#include "os/wait.h"

/* The default would take 8 MB of `ulimit -d`. */
enum { STARTER_STACK_BYTES = 1 << 20 };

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
    scheduling_adopt(&starter->scheduling);
    for (;;) {
        await_has_errand(starter, true);
        if (!starter->errand)
            return NULL;
        starter->errand(starter->argument);
        set_has_errand(starter, false);
    }
}

static bool ensure_running(struct starter *starter) {
    if (!starter->is_running)
        starter->is_running = helper_thread_start_with(STARTER_STACK_BYTES, &starter->thread,
                                                       "harrow-starter", run_errands, starter);
    return starter->is_running;
}

void starter_create(struct starter *starter) {
    *starter = (struct starter){.lock.rank = RANK_UNORDERED};
    scheduling_read(&starter->scheduling);
    ensure_running(starter);
}

void starter_destroy(struct starter *starter) {
    if (!starter->is_running)
        return;
    starter->errand = NULL;
    set_has_errand(starter, true);
    thread_join(starter->thread);
    starter->is_running = false;
}

void starter_forget_thread(struct starter *starter) {
    starter->lock = (struct lock){.rank = RANK_UNORDERED};
    starter->is_running = false;
    starter->has_errand = false;
}

/* ---- Errands ---- */

void starter_call(struct starter *starter, void (*errand)(void *), void *argument) {
    lock_acquire_unordered(&starter->lock);
    if (ensure_running(starter)) {
        starter->errand = errand;
        starter->argument = argument;
        set_has_errand(starter, true);
        await_has_errand(starter, false);
    } else {
        errand(argument);
    }
    lock_release(&starter->lock);
}

struct start {
    thread_id *thread;
    const char *name;
    void *(*body)(void *);
    void *argument;
    bool has_started;
};

static void start_thread(void *argument) {
    struct start *start = argument;
    start->has_started = helper_thread_start(start->thread, start->name, start->body, start->argument);
}

bool starter_start(struct starter *starter, thread_id *thread, const char *name, void *(*body)(void *),
                   void *argument) {
    struct start start = {thread, name, body, argument, false};
    starter_call(starter, start_thread, &start);
    return start.has_started;
}
