/* os/threads.h on the simulated machine, and the start of its first thread. */
#include "os/sim/state.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned started_count;
static void (*key_destructors[PTHREAD_KEYS_MAX])(void *); /* NULL for a key that is free */

static struct thread *thread_of(thread_id thread) {
    return (struct thread *)thread;
}

/* ---- Starting and ending ---- */

static void run_thread(void) {
    struct thread *thread = simulation.current;
    thread->body(thread->argument);
    for (thread_key key = 0; key < PTHREAD_KEYS_MAX; key++) {
        void *value = thread->key_values[key];
        thread->key_values[key] = NULL;
        if (value)
            key_destructors[key](value);
    }
    scheduler_end_thread();
}

static struct thread *new_thread(const char *name, thread_body *body, void *argument) {
    struct thread *thread = calloc(1, sizeof *thread);
    if (!thread || !fiber_create(&thread->fiber, run_thread)) {
        free(thread);
        return NULL;
    }
    thread->number = ++started_count;
    thread->body = body, thread->argument = argument;
    for (size_t i = 0; i < sizeof thread->name - 1 && name[i]; i++)
        thread->name[i] = name[i];
    return thread;
}

bool helper_thread_start_with(size_t stack_bytes, thread_id *thread, const char *name, thread_body *body,
                              void *argument) {
    (void)stack_bytes;
    struct thread *started = new_thread(name ? name : "", body, argument);
    if (!started)
        return false;
    *thread = (thread_id)started;
    scheduler_add(started);
    simulation_count(WORK_WAKE, 1);
    return true;
}

int thread_start(thread_id *thread, thread_body *body, void *argument) {
    return helper_thread_start(thread, "program", body, argument) ? 0 : EAGAIN;
}

void thread_join(thread_id thread) {
    struct thread *joined = thread_of(thread);
    for (simulation_await_turn(); joined->state != THREAD_ENDED;)
        scheduler_sleep(joined, NEVER_PS);
    scheduler_remove(joined);
    fiber_destroy(&joined->fiber);
    free(joined);
}

/* Only a log's thread is detached, and only if its pipe has stalled, so its stack is not worth getting back.
 */
void thread_detach(thread_id thread) {
    (void)thread;
}

void thread_read_name(thread_id thread, char name[THREAD_NAME_BYTES]) {
    for (size_t i = 0; i < THREAD_NAME_BYTES; i++)
        name[i] = thread_of(thread)->name[i];
}

void threads_start(void) {
    started_count = simulation.current->number = 1;
    simulation.current->time_ps = simulation.current->cpu_ps = 0;
}

/* ---- The first thread ---- */

/* The linker's --wrap makes the second the program's entry. The conservative scan reads a stack up to its
 * top, and the process's own holds more or less there from run to run. So the program gets a fresh one. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_main(int argument_count, char **arguments);
int __wrap_main(int argument_count, char **arguments);

static int main_argument_count;

static void *run_main(void *arguments) {
    exit(__real_main(main_argument_count, arguments));
}

static void keep_only_the_forking_thread(void) {
    scheduler_start(simulation.current);
}

int __wrap_main(int argument_count, char **arguments) {
    /* lines.c knows memory by its address. Whether a mapped block gets a dead stack's varies from run to run.
     */
    mallopt(M_MMAP_MAX, 0);
    main_argument_count = argument_count;
    simulation.threads = simulation.current = new_thread("main", run_main, arguments);
    CHECK(simulation.current && pthread_atfork(NULL, NULL, keep_only_the_forking_thread) == 0);
    struct simulation_spec spec = simulation_usual_spec(1, 0);
    simulation_start(&spec);
    fiber_switch(NULL, &simulation.current->fiber, false);
    return EXIT_FAILURE;
}

/* The linker marks the ends of the section that THREAD_LOCAL names, if the program has one. */
extern __attribute__((weak)) char __start_thread_locals[], __stop_thread_locals[];

void *simulation_own_copy(void *variable) {
    CHECK(__stop_thread_locals - __start_thread_locals <= THREAD_LOCAL_BYTES);
    if (!simulation.current) /* the machine is not set up yet */
        return variable;
    return simulation.current->locals + ((char *)variable - __start_thread_locals);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* ---- The calling thread ---- */

thread_id thread_self(void) {
    return (thread_id)simulation.current;
}

void thread_take_name(const char *name) {
    (void)snprintf(simulation.current->name, sizeof simulation.current->name, "%s", name);
}

int thread_system_number(void) {
    return (int)simulation.current->number;
}

unsigned thread_processor(void) {
    return simulation.current->processor;
}

bool thread_stack_bounds(uintptr_t *low, uintptr_t *high) {
    *low = simulation.current->fiber.stack_low, *high = simulation.current->fiber.stack_high;
    return true;
}

bool processor_is_spare(void) {
    simulation_count(WORK_SYSTEM_CALL, 1);
    return !scheduler_yield();
}

void thread_yield(void) {
    processor_is_spare();
}

/* Nothing can cancel a simulated thread. */
int thread_defer_cancellation(void) {
    return 0;
}

void thread_restore_cancellation(int state) {
    (void)state;
}

bool thread_key_create(thread_key *key, void (*at_exit)(void *)) {
    CHECK(at_exit);
    for (*key = 0; *key < PTHREAD_KEYS_MAX; ++*key) {
        if (!key_destructors[*key]) {
            key_destructors[*key] = at_exit;
            return true;
        }
    }
    return false;
}

void thread_key_destroy(thread_key key) {
    key_destructors[key] = NULL;
    for (struct thread *thread = simulation.threads; thread; thread = thread->next)
        thread->key_values[key] = NULL;
}

void *thread_key_get(thread_key key) {
    return simulation.current->key_values[key];
}

bool thread_key_set(thread_key key, void *value) {
    simulation.current->key_values[key] = value;
    return true;
}

/* ---- The process ---- */

/* Every thread starts with all processors, and all have one priority. */
void scheduling_read(struct process_scheduling *scheduling) {
    (void)scheduling;
}

void scheduling_adopt(const struct process_scheduling *scheduling) {
    (void)scheduling;
}

bool process_fence_is_possible(void) {
    return true;
}

void process_fence_prepare(void) {}

/* The other processors are interrupted all at once. */
void process_fence(void) {
    simulation_count(WORK_SYSTEM_CALL, 1);
    simulation_count(WORK_WAKE, scheduler_busy_processor_count() > 1);
}
