/* Threads: the collector's own, the caller's, and a fence on everybody's. Any thread may enter. */
#ifndef OS_THREADS_H
#define OS_THREADS_H

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* Never 0, and the same in the child of a fork. */
typedef pthread_t thread_id;
typedef void *thread_body(void *argument);

/* For a thread of the program. Returns 0, or an error number. */
int thread_start(thread_id *thread, thread_body *body, void *argument);

/* Starts a thread with every signal blocked, so that the program's signals go to its own threads. It inherits
 * the caller's scheduling, so a thread of the program goes through starter.h. A stack of 0 is the usual.
 * With no name, the thread is to name itself, which is quicker. */
bool helper_thread_start_with(size_t stack_bytes, thread_id *thread, const char *name, thread_body *body,
                              void *argument);

static inline bool helper_thread_start(thread_id *thread, const char *name, thread_body *body,
                                       void *argument) {
    return helper_thread_start_with(0, thread, name, body, argument);
}

void thread_join(thread_id thread);
void thread_detach(thread_id thread);

enum { THREAD_NAME_BYTES = 16 };
void thread_read_name(thread_id thread, char name[THREAD_NAME_BYTES]);

/* ---- The calling thread ---- */

thread_id thread_self(void);
void thread_take_name(const char *name);
/* As ps and debuggers show it. */
int thread_system_number(void);
/* The system's number for the processor that it is on at this moment. */
unsigned thread_processor(void);
bool thread_stack_bounds(uintptr_t *low, uintptr_t *high);

/* Offers its processor to any thread that is waiting for it. The second returns true if none was. */
void thread_yield(void);
bool processor_is_spare(void);

/* The first returns the argument for the second. */
int thread_defer_cancellation(void);
void thread_restore_cancellation(int state);

/* A pointer for each thread. When a thread ends, `at_exit` gets its pointer, unless that is NULL. */
typedef pthread_key_t thread_key;
bool thread_key_create(thread_key *key, void (*at_exit)(void *));
void thread_key_destroy(thread_key key);
void *thread_key_get(thread_key key);
bool thread_key_set(thread_key key, void *value);

/* ---- The process ---- */

enum { MOST_OS_PROCESSORS = 8192 };

/* By the system's numbers. */
struct processor_set {
    cpu_set_t parts[MOST_OS_PROCESSORS / CPU_SETSIZE];
};

static inline bool processor_set_has(const struct processor_set *set, unsigned os_index) {
    return CPU_ISSET_S(os_index, sizeof *set, set->parts);
}

static inline void processor_set_add(struct processor_set *set, unsigned os_index) {
    CPU_SET_S(os_index, sizeof *set, set->parts);
}

static inline unsigned processor_set_count(const struct processor_set *set) {
    return (unsigned)CPU_COUNT_S(sizeof *set, set->parts);
}

/* Those that any thread of the process may use. */
void process_read_processors(struct processor_set *processors);
/* For the calling thread. Returns false if the system refuses. */
bool thread_bind(const struct processor_set *processors);

struct process_scheduling {
    struct processor_set processors;
    int policy, nice;
    struct sched_param priority;
};

/* The first reads the process's, into a zeroed one. The second gives it to the calling thread, as far as the
 * system allows. */
void scheduling_read(struct process_scheduling *scheduling);
void scheduling_adopt(const struct process_scheduling *scheduling);

/* Makes every thread of the process pass a full memory barrier. Usable only if the first returns true.
 *
 * The process must register once, which takes 10 ms or more unless it has only one thread. So the first does
 * that if it has, the second is for a thread that can wait, and the third does it if neither has. */
bool process_fence_is_possible(void);
void process_fence_prepare(void);
void process_fence(void);

#endif
