/* Runs a phase on the collection's workers.
 *
 * No work belongs to a worker until it claims it, so one that is late or descheduled is not waited for, and
 * the leader alone can finish any phase. The holder of the collection lock leads. */
#ifndef CORE_COLLECT_TEAM_H
#define CORE_COLLECT_TEAM_H

#include "core/collect/collector.h"

/* Chooses the `size` workers nearest to this thread, and wakes them. */
void team_form(struct collector *collector, unsigned size);
void team_dismiss(struct collector *collector);

/* A team of one worker of the caller's. It needs no dismissing. */
void team_form_alone(struct collector *collector, struct worker *worker);

ALWAYS_INLINE struct worker *team_leader(const struct collector *collector) {
    return collector->collection.team[0];
}

ALWAYS_INLINE bool team_is_parallel(const struct collector *collector) {
    return collector->collection.team_size > 1;
}

#define for_each_teammate(worker, collector)                                                                 \
    for (struct worker * (worker), **worker##_at = (collector)->collection.team;                             \
         worker##_at < (collector)->collection.team + (collector)->collection.team_size &&                   \
         ((worker) = *worker##_at);                                                                          \
         worker##_at++)

void team_run(struct collector *collector, void (*phase)(struct worker *));

/* Within a phase: runs the following statement for each of the tasks 0 to `count` that this worker claims. */
#define for_each_claimed(task, collector, count)                                                             \
    for (size_t task; ((task) = add_relaxed(&(collector)->collection.next_task, 1)) < (count);)

/* Runs `seed` as a phase, and traces from what it reaches until nothing is left. */
void team_trace(struct collector *collector, void (*seed)(struct worker *));

/* The same on one worker, from what is on its stack, outside any phase. */
void trace_alone(struct worker *worker, const struct tracer *tracer);

/* Leaves an object that is reached, and that fits on no stack, to a rescan of its region. */
void trace_overflow(struct collector *collector, enum trace_kind kind, const struct object *object);

/* The next region that overflowed, with its flag cleared, or NULL. `previous` is the last answer. */
struct region *trace_next_overflowed(struct collector *collector, enum trace_kind kind,
                                     struct region *previous);

ALWAYS_INLINE void region_list_add_shared(struct region_list *list, struct region *region) {
    list->regions[add_relaxed(&list->count, 1)] = region;
}

ALWAYS_INLINE void region_list_add(struct region_list *list, struct region *region) {
    list->regions[list->count++] = region;
}

/* ---- Counting the bytes that survive in place ---- */

void tally_evict(struct worker *worker, struct tally_entry *entry);
void tally_flush(struct worker *worker);

/* The caller has set worker->has_tally. */
ALWAYS_INLINE void tally_add(struct worker *worker, const struct geometry *map, const struct object *object,
                             size_t bytes) {
    uint32_t region_index = (uint32_t)((address_of(object) - map->base) >> REGION_SHIFT);
    struct tally_entry *entry = &worker->tally[region_index % TALLY_ENTRIES];
    if (unlikely(entry->region_index != region_index)) {
        tally_evict(worker, entry);
        entry->region_index = region_index;
    }
    entry->bytes += (uint32_t)bytes;
}

#endif
