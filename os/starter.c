/* See starter.h. */
#include "os/starter.h"

#include "os/fork_hooks.h"
#include "os/pages.h"
#include "os/wait.h"

#include <stdlib.h>
#include <string.h>

/* The default would take 8 MB of `ulimit -d`. */
enum { STARTER_STACK_BYTES = 1 << 20 };

struct starter {
    struct process_scheduling scheduling; /* immutable */
    struct starter *next;                 /* under fork_hold_off, as are the count and the list's head */
    size_t user_count;

    struct lock lock; /* held for a whole call; outside the lock order, since callers hold any lock */
    thread_id thread;
    bool is_running;
    void (*errand)(void *); /* NULL asks the thread to end */
    void *argument;
    uint32_t has_errand; /* atomic; both sides sleep on it */
};

static struct starter *starters;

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
    thread_take_name("harrow-starter");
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
        starter->is_running =
            helper_thread_start_with(STARTER_STACK_BYTES, &starter->thread, NULL, run_errands, starter);
    return starter->is_running;
}

/* ---- Sharing ---- */

static bool is_same(const struct process_scheduling *a, const struct process_scheduling *b) {
    return a->policy == b->policy && a->nice == b->nice &&
           a->priority.sched_priority == b->priority.sched_priority &&
           memcmp(&a->processors, &b->processors, sizeof a->processors) == 0;
}

static struct starter *find_or_add(const struct process_scheduling *scheduling) {
    struct starter *starter = starters;
    while (starter && !is_same(&starter->scheduling, scheduling))
        starter = starter->next;
    if (!starter && (starter = allocate_unshared(1, sizeof *starter))) {
        *starter = (struct starter){*scheduling, starters, .lock.rank = RANK_UNORDERED};
        starters = starter;
    }
    return starter;
}

struct starter *starter_acquire(void) {
    struct process_scheduling scheduling = {0};
    scheduling_read(&scheduling);
    fork_hold_off();
    struct starter *starter = find_or_add(&scheduling);
    if (starter)
        starter->user_count++;
    fork_allow();
    if (!starter)
        return NULL;
    lock_acquire_unordered(&starter->lock);
    ensure_running(starter);
    lock_release(&starter->lock);
    return starter;
}

static bool unlist_if_unused(struct starter *starter) {
    fork_hold_off();
    bool is_unused = --starter->user_count == 0;
    struct starter **link = &starters;
    while (*link != starter)
        link = &(*link)->next;
    if (is_unused)
        *link = starter->next;
    fork_allow();
    return is_unused;
}

void starter_release(struct starter *starter) {
    if (!starter || !unlist_if_unused(starter))
        return;
    if (starter->is_running) {
        starter->errand = NULL;
        set_has_errand(starter, true);
        thread_join(starter->thread);
    }
    free(starter);
}

void starters_forget_threads(void) {
    for (struct starter *starter = starters; starter; starter = starter->next) {
        starter->lock = (struct lock){.rank = RANK_UNORDERED};
        starter->is_running = false;
        starter->has_errand = false;
    }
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
