/* See gang.h. */
#include "server-gc/gang.h"

#include <stdlib.h>

enum order { ORDER_REST, ORDER_WORK, ORDER_EXIT };

/* The door holds the number of the latest phase, whether it is open, and how many threads are inside. */
static const uint64_t door_inside_mask = 0xFFFF, door_open = 1 << 16, door_phase_unit = 1 << 17;

static uint64_t phase_number(uint64_t door) {
    return door / door_phase_unit;
}

/* Returns whether there was a phase to take part in. */
static bool try_to_join(struct gang_member *member, uint64_t *last_phase) {
    struct gang *gang = member->gang;
    uint64_t door = load_relaxed(&gang->door);
    if (!(door & door_open) || phase_number(door) == *last_phase ||
        !compare_exchange(&gang->door, &door, door + 1))
        return false;
    /* The order seen before may have been for an earlier collection, and this one may not count on us. */
    if (load_ordered(&member->order) == ORDER_WORK)
        gang->phase(member->worker);
    *last_phase = phase_number(door);
    subtract_ordered(&gang->door, 1);
    return true;
}

static void *serve(void *argument) {
    struct gang_member *member = argument;
    if (member->gang->machine)
        machine_bind_this_thread(member->gang->machine, member->processor);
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
    (void)snprintf(name, sizeof name, "harrow-gc-%u", member->worker->heap->index);
    member->is_running = helper_thread_start(&member->thread, name, serve, member);
}

bool gang_create(struct gang *gang, struct collector *collector, const struct machine *machine,
                 const unsigned *processors) {
    *gang = (struct gang){.machine = machine};
    gang->members = aligned_alloc(UNSHARED_BYTES, collector->heap_count * sizeof *gang->members);
    if (!gang->members)
        return false;
    gang->count = collector->heap_count;
    for (unsigned i = 0; i < gang->count; i++) {
        gang->members[i] =
            (struct gang_member){.gang = gang, .worker = &collector->workers[i], .processor = processors[i]};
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
            pthread_join(gang->members[i].thread, NULL);
    free(gang->members);
}

void gang_engage(struct gang *gang, unsigned index) {
    ensure_running(&gang->members[index]);
    give_order(&gang->members[index], ORDER_WORK);
}

void gang_dismiss(struct gang *gang, unsigned index) {
    give_order(&gang->members[index], ORDER_REST);
}

void gang_run(struct gang *gang, void (*phase)(struct worker *), struct worker *leader) {
    gang->phase = phase;
    add_ordered(&gang->door, door_phase_unit + door_open);
    phase(leader);
    subtract_ordered(&gang->door, door_open);
    for (struct backoff backoff = {0}; load_acquire(&gang->door) & door_inside_mask;)
        backoff_wait(&backoff);
}

void gang_forget_threads(struct gang *gang) {
    for (unsigned i = 0; i < gang->count; i++)
        gang->members[i].is_running = false;
}
