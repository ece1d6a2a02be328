/* See gang.h. */
#include "core/work/gang.h"

#include "os/pages.h"
#include "os/wait.h"

#include <stdio.h>
#include <stdlib.h>

enum { WOKEN_BY_LEADER = 6 };

enum order { ORDER_REST, ORDER_WORK, ORDER_EXIT };

/* The attendance holds the number of the latest phase, whether it is open, and how many threads are inside.
 */
static const uint64_t inside_mask = 0xFFFF, phase_is_open = 1 << 16, phase_unit = 1 << 17;

static uint64_t phase_number(uint64_t attendance) {
    return attendance / phase_unit;
}

static bool has_new_phase(uint64_t attendance, uint64_t last_phase) {
    return (attendance & phase_is_open) && phase_number(attendance) != last_phase;
}

/* Returns whether there was a phase to take part in. All come at once, so each counts itself in and then
 * looks what it has joined: a compare-and-swap would fail for all but one, again and again. */
static bool try_to_join(struct gang_member *member, uint64_t *last_phase) {
    struct gang *gang = member->gang;
    if (!has_new_phase(load_relaxed(&gang->attendance), *last_phase))
        return false;
    uint64_t attendance = add_ordered(&gang->attendance, 1);
    if (has_new_phase(attendance, *last_phase)) {
        /* The order seen before may have been for an earlier collection, and this one may not count on us. */
        if (load_ordered(&member->order) == ORDER_WORK)
            gang->phase(gang->context, member->index);
        *last_phase = phase_number(attendance);
    }
    subtract_ordered(&gang->attendance, 1);
    return true;
}

/* Each wake is a system call of some microseconds, so the leader makes only the first few, and those whom it
 * wakes share the rest. One who is late may wake a member for nothing, but loses no wake that it claims. */
static void wake_some(struct gang *gang, unsigned most) {
    for (int left; most-- && load_relaxed(&gang->unwoken_count) > 0 &&
                   (left = subtract_ordered(&gang->unwoken_count, 1)) > 0;)
        futex_wake_one(&gang->members[load_relaxed(&gang->unwoken[left - 1])].order);
}

static void *serve(void *argument) {
    struct gang_member *member = argument;
    const struct backend *backend = member->gang->backend;
    if (backend->bind_worker)
        backend->bind_worker(backend->self, member->index % backend->place_count);
    uint64_t last_phase = 0;
    struct backoff backoff = BACKOFF_IN_PAUSE;
    for (uint32_t order; (order = load_acquire(&member->order)) != ORDER_EXIT;) {
        if (order == ORDER_REST)
            futex_wait(&member->order, ORDER_REST, 0);
        wake_some(member->gang, member->gang->backend->worker_count);
        if (order == ORDER_REST || try_to_join(member, &last_phase))
            backoff = BACKOFF_IN_PAUSE;
        else
            backoff_wait(&backoff);
    }
    return NULL;
}

/* On the starter's thread. */
static void start_members(void *argument) {
    struct gang *gang = argument;
    for (; gang->running_count < gang->count; gang->running_count++) {
        struct gang_member *member = &gang->members[gang->running_count];
        char name[32];
        (void)snprintf(name, sizeof name, "harrow-gc-%u", member->index);
        if (!helper_thread_start(&member->thread, name, serve, member))
            return;
    }
}

void gang_start(struct gang *gang) {
    if (gang->running_count < gang->count)
        starter_call(gang->backend->starter, start_members, gang);
}

void gang_stop(struct gang *gang) {
    for (unsigned i = 0; i < gang->running_count; i++) {
        store_ordered(&gang->members[i].order, ORDER_EXIT);
        futex_wake_one(&gang->members[i].order);
    }
    for (unsigned i = 0; i < gang->running_count; i++) {
        thread_join(gang->members[i].thread);
        store_relaxed(&gang->members[i].order, ORDER_REST);
    }
    gang->running_count = 0;
}

bool gang_create(struct gang *gang, const struct backend *backend) {
    *gang = (struct gang){.backend = backend};
    if (backend->worker_count == 1)
        return true;
    if (!(gang->members = allocate_unshared(backend->worker_count, sizeof *gang->members)) ||
        !(gang->unwoken = calloc(backend->worker_count, sizeof *gang->unwoken)))
        return false;
    gang->count = backend->worker_count;
    for (unsigned i = 0; i < gang->count; i++)
        gang->members[i] = (struct gang_member){.gang = gang, .index = i};
    return true;
}

void gang_destroy(struct gang *gang) {
    gang_stop(gang);
    free(gang->unwoken);
    free(gang->members);
}

void gang_engage(struct gang *gang, const unsigned *indexes, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        store_release(&gang->members[indexes[i]].order, ORDER_WORK);
        store_relaxed(&gang->unwoken[count - 1 - i], indexes[i]);
    }
    store_ordered(&gang->unwoken_count, (int)count);
    wake_some(gang, WOKEN_BY_LEADER);
}

void gang_dismiss(struct gang *gang, unsigned index) {
    store_release(&gang->members[index].order, ORDER_REST);
}

void gang_run(struct gang *gang, gang_phase *phase, void *context, unsigned leader) {
    gang->phase = phase;
    gang->context = context;
    add_ordered(&gang->attendance, phase_unit + phase_is_open);
    phase(context, leader);
    subtract_ordered(&gang->attendance, phase_is_open);
    for (struct backoff backoff = BACKOFF_IN_PAUSE; load_acquire(&gang->attendance) & inside_mask;)
        backoff_wait(&backoff);
}

void gang_forget_threads(struct gang *gang) {
    gang->attendance &= ~inside_mask; /* a member may have been turning back from a closed phase */
    gang->running_count = 0;
}
