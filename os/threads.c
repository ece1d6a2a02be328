/* See threads.h. */
#include "os/threads.h"

#include "os/arithmetic.h"
#include "os/clock.h"
#include "os/messages.h"
#include "os/pages.h"

#include <dirent.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

int thread_start(thread_id *thread, thread_body *body, void *argument) {
    return pthread_create(thread, NULL, body, argument);
}

bool helper_thread_start_with(size_t stack_bytes, thread_id *thread, const char *name, thread_body *body,
                              void *argument) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t all, previous;
    sigfillset(&all);
    /* Faults stay deliverable, so that a crash still reaches the program's handler. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(thread, stack_bytes ? &attributes : NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (started && name)
        pthread_setname_np(*thread, name);
    return started;
}

void thread_join(thread_id thread) {
    pthread_join(thread, NULL);
}

void thread_detach(thread_id thread) {
    pthread_detach(thread);
}

void thread_read_name(thread_id thread, char name[THREAD_NAME_BYTES]) {
    name[0] = '\0';
    pthread_getname_np(thread, name, THREAD_NAME_BYTES);
}

/* ---- The calling thread ---- */

thread_id thread_self(void) {
    return pthread_self();
}

void thread_take_name(const char *name) {
    pthread_setname_np(pthread_self(), name);
}

int thread_system_number(void) {
    return gettid();
}

unsigned thread_processor(void) {
    return (unsigned)sched_getcpu();
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern void *__libc_stack_end;

/* For the first thread the C library reads all of /proc/self/maps, which is long if there are many heaps. In
 * the child of a fork the first thread may be on any stack, but only its own is mapped up to that end. */
static bool find_first_stack(uintptr_t *low, uintptr_t *high) {
    struct rlimit limit;
    uintptr_t here = address_of(__builtin_frame_address(0));
    *high = round_up(address_of(__libc_stack_end) + 1, (size_t)getpagesize());
    if (gettid() != getpid() || getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= *high)
        return false;
    *low = *high - round_down(limit.rlim_cur, (size_t)getpagesize());
    return here >= *low && here < *high && pages_are_mapped(here, *high);
}

bool thread_stack_bounds(uintptr_t *low, uintptr_t *high) {
    if (find_first_stack(low, high))
        return true;
    pthread_attr_t attributes;
    void *start;
    size_t bytes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    pthread_attr_getstack(&attributes, &start, &bytes);
    pthread_attr_destroy(&attributes);
    *low = (uintptr_t)start, *high = (uintptr_t)start + bytes;
    return true;
}

void thread_yield(void) {
    sched_yield();
}

/* With nobody to switch to, a yield takes a microsecond or two. */
bool processor_is_spare(void) {
    enum { UNCONTENDED_NS = 50 * NS_PER_US };
    uint64_t offered_ns = now_ns();
    sched_yield();
    return now_ns() - offered_ns < UNCONTENDED_NS;
}

int thread_defer_cancellation(void) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

void thread_restore_cancellation(int state) {
    pthread_setcancelstate(state, &state);
}

bool thread_key_create(thread_key *key, void (*at_exit)(void *)) {
    return pthread_key_create(key, at_exit) == 0;
}

void thread_key_destroy(thread_key key) {
    pthread_key_delete(key);
}

void *thread_key_get(thread_key key) {
    return pthread_getspecific(key);
}

bool thread_key_set(thread_key key, void *value) {
    return pthread_setspecific(key, value) == 0;
}

/* ---- The process ---- */

static void add_processors_of(struct processor_set *processors, pid_t thread_number) {
    struct processor_set allowed;
    if (sched_getaffinity(thread_number, sizeof allowed, allowed.parts) == 0)
        CPU_OR_S(sizeof allowed, processors->parts, processors->parts, allowed.parts);
}

/* If the system refuses to tell, all that are online count. */
void process_read_processors(struct processor_set *processors) {
    *processors = (struct processor_set){0};
    add_processors_of(processors, 0);
    if (processor_set_count(processors) && __libc_single_threaded)
        return;
    unsigned online_count = (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
    DIR *threads = processor_set_count(processors) < online_count ? opendir("/proc/self/task") : NULL;
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        add_processors_of(processors, (pid_t)strtol(entry->d_name, NULL, 10));
    if (threads)
        closedir(threads);
    for (unsigned i = processor_set_count(processors) ? 0 : online_count; i > 0; i--)
        processor_set_add(processors, i - 1);
}

bool thread_bind(const struct processor_set *processors) {
    return sched_setaffinity(0, sizeof *processors, processors->parts) == 0;
}

/* Linux keeps all of these for each thread. The process's scheduling is that of its first thread, as in ps.
 */
void scheduling_read(struct process_scheduling *scheduling) {
    process_read_processors(&scheduling->processors);
    scheduling->policy = sched_getscheduler(getpid());
    sched_getparam(getpid(), &scheduling->priority);
    scheduling->nice = getpriority(PRIO_PROCESS, (id_t)getpid());
}

void scheduling_adopt(const struct process_scheduling *scheduling) {
    thread_bind(&scheduling->processors);
    setpriority(PRIO_PROCESS, (id_t)gettid(), scheduling->nice);
    pthread_setschedparam(pthread_self(), scheduling->policy, &scheduling->priority);
}

static long membarrier(int command) {
    return syscall(SYS_membarrier, command, 0, 0);
}

bool process_fence_is_possible(void) {
    if (__libc_single_threaded)
        return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0;
    long commands = membarrier(MEMBARRIER_CMD_QUERY);
    return commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void process_fence_prepare(void) {
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
}

void process_fence(void) {
    if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0)
        return;
    process_fence_prepare();
    if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0)
        report_fatal("membarrier was allowed at first and is now refused, so objects could be lost");
}
