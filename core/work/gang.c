/* See gang.h. */
#include "core/work/gang.h"

#include "os/pages.h"
#include "os/wait.h"

#include <stdio.h>
#include <stdlib.h>

enum order { ORDER_REST, ORDER_WORK, ORDER_EXIT };

/* The attendance holds the number of the latest phase, whether it is open, and how many threads are inside.
 */
static const uint64_t inside_mask = 0xFFFF, phase_is_open = 1 << 16, phase_unit = 1 << 17;

static uint64_t phase_number(uint64_t attendance) {
    return attendance / phase_unit;
}

/* Returns whether there was a phase to take part in. */
static bool try_to_join(struct gang_member *member, uint64_t *last_phase) {
    struct gang *gang = member->gang;
    uint64_t attendance = load_relaxed(&gang->attendance);
    if (!(attendance & phase_is_open) || phase_number(attendance) == *last_phase ||
        !compare_exchange(&gang->attendance, &attendance, attendance + 1))
        return false;
    /* The order seen before may have been for an earlier collection, and this one may not count on us. */
    if (load_ordered(&member->order) == ORDER_WORK)
        gang->phase(gang->context, member->index);
    *last_phase = phase_number(attendance);
    subtract_ordered(&gang->attendance, 1);
    return true;
}

static void *serve(void *argument) {
    struct gang_member *member = argument;
    const struct backend *backend = member->gang->backend;
    if (backend->bind_worker)
        backend->bind_worker(backend->self, member->index % backend->place_count);
    uint64_t last_phase = 0;
    struct backoff backoff = {0};
    for (uint32_t order; (order = load_acquire(&member->order)) != ORDER_EXIT;) {
        if (order == ORDER_REST)
            futex_wait(&member->order, ORDER_REST, 0);
        if (order == ORDER_REST || try_to_join(member, &last_phase))
            backoff = (struct backoff){0};
        else
            backoff_wait(&backoff);
    }
    return NULL;
}

static void ensure_running(struct gang_member *member) {
    if (member->is_running)
        return;
    char name[32];
    (void)snprintf(name, sizeof name, "harrow-gc-%u", member->index);
    member->is_running = starter_start(member->gang->backend->starter, &member->thread, name, serve, member);
}

bool gang_create(struct gang *gang, const struct backend *backend) {
    *gang = (struct gang){.backend = backend};
    if (backend->worker_count == 1)
        return true;
    if (!(gang->members = allocate_unshared(backend->worker_count, sizeof *gang->members)))
        return false;
    gang->count = backend->worker_count;
    for (unsigned i = 0; i < gang->count; i++) {
        gang->members[i] = (struct gang_member){.gang = gang, .index = i};
        ensure_running(&gang->members[i]);
    }
    return true;
}

static void give_order(struct gang_member *member, enum order order) {
    store_ordered(&member->order, order);
    if (order != ORDER_REST)
        futex_wake_all(&member->order);
}

void gang_destroy(struct gang *gang) {
    for (unsigned i = 0; i < gang->count; i++)
        give_order(&gang->members[i], ORDER_EXIT);
    for (unsigned i = 0; i < gang->count; i++)
        if (gang->members[i].is_running)
            thread_join(gang->members[i].thread);
    free(gang->members);
}

void gang_engage(struct gang *gang, unsigned index) {
    ensure_running(&gang->members[index]);
    give_order(&gang->members[index], ORDER_WORK);
}

void gang_dismiss(struct gang *gang, unsigned index) {
    give_order(&gang->members[index], ORDER_REST);
}

void gang_run(struct gang *gang, gang_phase *phase, void *context, unsigned leader) {
    gang->phase = phase;
    gang->context = context;
    add_ordered(&gang->attendance, phase_unit + phase_is_open);
    phase(context, leader);
    subtract_ordered(&gang->attendance, phase_is_open);
    for (struct backoff backoff = {0}; load_acquire(&gang->attendance) & inside_mask;)
        backoff_wait(&backoff);
}

void gang_forget_threads(struct gang *gang) {
    for (unsigned i = 0; i < gang->count; i++)
        gang->members[i].is_running = false;
}
