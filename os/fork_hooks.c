/* See fork_hooks.h. */
#include "os/fork_hooks.h"

#include "os/lock.h"
#include "os/starter.h"
#include "os/timer.h"

#include <pthread.h>

static pthread_once_t installed = PTHREAD_ONCE_INIT;
static pthread_rwlock_t hooks_lock = PTHREAD_RWLOCK_INITIALIZER; /* a forking thread reads, throughout */
static struct fork_hook *hooks;
static struct lock library_lock;

static void install(void);

void fork_hold_off(void) {
    pthread_once(&installed, install);
    lock_acquire(&library_lock);
}

void fork_allow(void) {
    lock_release(&library_lock);
}

static void run_all(enum fork_step step) {
    for (struct fork_hook *hook = hooks; hook; hook = hook->next)
        hook->run(hook->argument, step);
}

static void prepare(void) {
    pthread_rwlock_rdlock(&hooks_lock);
    lock_order_suspend(true);
    run_all(FORK_STEP_ASIDE);
    run_all(FORK_STOP);
    run_all(FORK_LOCK);
    fork_hold_off();
}

static void in_parent(void) {
    fork_allow();
    run_all(FORK_IN_PARENT);
    lock_order_suspend(false);
    run_all(FORK_STEP_BACK);
    pthread_rwlock_unlock(&hooks_lock);
}

static void in_child(void) {
    fork_allow();
    starters_forget_threads();
    timer_forget_all();
    run_all(FORK_IN_CHILD);
    lock_order_suspend(false);
    run_all(FORK_STEP_BACK);
    pthread_rwlock_unlock(&hooks_lock);
    pthread_rwlock_init(&hooks_lock, NULL); /* other readers did not come along */
}

static void install(void) {
    pthread_atfork(prepare, in_parent, in_child);
}

void fork_hook_add(struct fork_hook *hook) {
    pthread_once(&installed, install);
    pthread_rwlock_wrlock(&hooks_lock);
    hook->next = hooks;
    hooks = hook;
    pthread_rwlock_unlock(&hooks_lock);
}

void fork_hook_remove(struct fork_hook *hook) {
    pthread_rwlock_wrlock(&hooks_lock);
    struct fork_hook **link = &hooks;
    while (*link && *link != hook)
        link = &(*link)->next;
    if (*link)
        *link = hook->next;
    pthread_rwlock_unlock(&hooks_lock);
}
