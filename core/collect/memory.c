/* See memory.h. */
#include "core/collect/memory.h"

#include "core/collect/locking.h"
#include "core/collect/steering.h"
#include "core/heap/commit.h"

/* Overflow costs only time, and is rare even in stacks this small. */
enum { LIMIT_BYTES_PER_WORK_BYTE = 256 };

static size_t stack_count(const struct collector *collector) {
    return collector->backend.worker_count + cycle_tracer_count(&collector->backend);
}

static size_t work_capacity_under(const struct collector *collector, size_t limit_bytes) {
    CHECK(stack_count(collector) > 0);
    size_t heap_bytes = limit_bytes ? limit_bytes : collector->space.map.bytes;
    return larger(heap_bytes / LIMIT_BYTES_PER_WORK_BYTE / sizeof(work_item) / stack_count(collector),
                  MIN_WORK_CAPACITY);
}

static size_t counted_bytes_under(const struct collector *collector, size_t limit_bytes) {
    return limit_bytes
               ? stack_count(collector) * work_capacity_under(collector, limit_bytes) * sizeof(work_item)
               : 0;
}

static size_t limit_in_force_bytes(const struct collector *collector) {
    return load_relaxed(&collector->space.account.limit_bytes);
}

bool memory_charge_traces(struct collector *collector) {
    size_t limit_bytes = limit_in_force_bytes(collector);
    collector->work_capacity = work_capacity_under(collector, limit_bytes);
    return commit_charge(&collector->space,
                         stack_count(collector) * sizeof(struct tracer) +
                             counted_bytes_under(collector, limit_bytes),
                         FOR_COLLECTOR);
}

size_t collector_committed_bytes_under(const struct collector *collector, size_t committed_bytes,
                                       size_t limit_bytes) {
    return committed_bytes - counted_bytes_under(collector, limit_in_force_bytes(collector)) +
           counted_bytes_under(collector, limit_bytes);
}

void memory_discard_work_stacks(struct collector *collector) {
    stack_set_reset(&collector->trace.stacks, collector->work_capacity);
    if (space_cycle_state(&collector->space) == CYCLE_IDLE) {
        collector_park_markers(collector);
        stack_set_reset(&collector->cycle.marking.stacks, collector->work_capacity);
        collector_unpark_markers(collector);
    }
}

/* The limit is raised before the stacks grow and lowered after they shrink, so the heap never seems full. */
void memory_change_limit(struct collector *collector, size_t limit_bytes) {
    struct space *space = &collector->space;
    require_locked(&collector->lock);
    if (limit_bytes == limit_in_force_bytes(collector))
        return;
    size_t before_bytes = counted_bytes_under(collector, limit_in_force_bytes(collector)),
           bytes = counted_bytes_under(collector, limit_bytes);
    commit_refund(space, excess(before_bytes, bytes));
    store_relaxed(&space->account.limit_bytes, limit_bytes);
    commit_charge(space, excess(bytes, before_bytes), FOR_RESERVED_ROOM);
    collector->work_capacity = work_capacity_under(collector, limit_bytes);
    memory_discard_work_stacks(collector);
}
