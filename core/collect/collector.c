/* Builds the collector and answers questions about it. See collector.h. */
#include "core/collect/collector.h"

#include "core/heap/large.h"
#include "core/heap/pool.h"
#include "core/policy/pacer.h"
#include "os/pages.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Untouched entries cost no memory. Under a limit all are counted, so there are fewer. */
enum { LIMIT_BYTES_PER_WORK_BYTE = 256, REGION_LIST_COUNT = 4 };

static void *allocate_unshared(size_t count, size_t bytes_each) {
    size_t bytes = round_up(count * bytes_each, UNSHARED_BYTES);
    void *memory = aligned_alloc(UNSHARED_BYTES, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

static size_t work_capacity_under(const struct collector *collector, size_t limit_bytes) {
    size_t heap_bytes = limit_bytes ? limit_bytes : collector->space.map.bytes;
    return larger(heap_bytes / LIMIT_BYTES_PER_WORK_BYTE / sizeof(work_item) / (collector->heap_count + 1),
                  MIN_WORK_CAPACITY);
}

static size_t work_bytes(const struct collector *collector, size_t capacity) {
    return (collector->heap_count + 1) * capacity * sizeof(work_item);
}

static void init_work_stacks(struct collector *collector) {
    for (unsigned i = 0; i < collector->heap_count; i++)
        work_stack_init(&collector->workers[i].stack,
                        collector->marker_stack + (i + 1) * collector->mapped_work_capacity,
                        collector->work_capacity);
}

static bool map_scratch(struct collector *collector) {
    struct collection *collection = &collector->collection;
    size_t region_count = collector->space.map.bytes / REGION_BYTES;
    size_t stack_bytes = work_bytes(collector, collector->mapped_work_capacity);
    collector->scratch_bytes =
        round_up(REGION_LIST_COUNT * region_count * sizeof(struct region *) + stack_bytes, HUGE_PAGE_BYTES);
    struct region **lists = collector->scratch = pages_reserve(collector->scratch_bytes);
    if (!lists)
        return false;
    collection->condemned.regions = lists;
    collection->card_granules.regions = lists + region_count;
    collection->card_regions.regions = lists + 2 * region_count;
    collector->cycle_regions = lists + 3 * region_count;
    collector->marker_stack = (work_item *)(lists + REGION_LIST_COUNT * region_count);
    size_t counted_bytes = collector->heap_count * sizeof(struct worker);
    collector->counted_work_bytes = collector->tuning.hard_limit_bytes ? stack_bytes : 0;
    return commit_charge(&collector->space, counted_bytes + collector->counted_work_bytes, FOR_COLLECTOR);
}

static bool create_heaps(struct collector *collector, const struct collector_spec *spec) {
    unsigned count = spec->heap_count, arena_count = collector->space.arena_count;
    collector->heaps = allocate_unshared(count, sizeof(struct heap));
    collector->workers = allocate_unshared(count, sizeof(struct worker));
    collector->collection.team = calloc(count, sizeof(struct worker *));
    collector->worker_records = calloc(count, sizeof(struct worker_record));
    if (!collector->heaps || !collector->workers || !collector->collection.team || !collector->worker_records)
        return false;
    for (unsigned i = 0; i < count; i++) {
        struct worker *worker = &collector->workers[i];
        worker->collector = collector;
        worker->heap = &collector->heaps[i];
        worker->heap->index = i;
        worker->heap->arena_index = arena_count > 1 ? spec->heap_arenas[i] : 0;
        if (!(worker->buffers = allocate_unshared((size_t)2 * arena_count, sizeof(struct copy_buffer))))
            return false;
    }
    init_work_stacks(collector);
    return true;
}

bool collector_create(struct collector *collector, const struct collector_spec *spec) {
    memset(collector, 0, sizeof *collector);
    collector->heap_count = spec->heap_count;
    collector->large_object_bytes = spec->large_object_bytes;
    collector->verify = spec->verify;
    collector->host = spec->host;
    collector->tuning = spec->tuning;
    collector->created_ns = collector->old_collected_ns = now_ns();
    if (!space_create(&collector->space, spec->reservation_bytes, spec->arena_count, spec->machine,
                      spec->tuning.hard_limit_bytes))
        return false;
    collector->space.fills_free = spec->verify;
    collector->space.poisons |= spec->verify;
    collector->work_capacity = collector->mapped_work_capacity =
        spec->work_capacity ? larger(spec->work_capacity, MIN_WORK_CAPACITY)
                            : work_capacity_under(collector, spec->tuning.hard_limit_bytes);
    if (!map_scratch(collector) || !create_heaps(collector, spec) ||
        !handle_table_create(&collector->handles, &collector->space, spec->heap_count))
        return false;
    struct budget_context context = collector_budget_context(collector);
    collector_set_budgets(collector, budgets_initial(&context));
    return true;
}

void collector_destroy(struct collector *collector) {
    event_log_close(&collector->event_log);
    handle_table_destroy(&collector->handles);
    for (unsigned i = 0; collector->workers && i < collector->heap_count; i++)
        free(collector->workers[i].buffers);
    free(collector->worker_records);
    free(collector->collection.team);
    free(collector->workers);
    free(collector->heaps);
    pages_release(collector->scratch, collector->scratch_bytes);
    large_destroy(&collector->space);
    space_destroy(&collector->space);
}

void collector_lock(struct collector *collector) {
    add_relaxed(&collector->lock_waiters, 1);
    lock_acquire(&collector->lock);
    subtract_relaxed(&collector->lock_waiters, 1);
}

void collector_unlock(struct collector *collector) {
    lock_release(&collector->lock);
}

static unsigned ranks_per_round(const struct collector *collector) {
    return collector->heap_count == 1 ? 1 : 1u << (32 - __builtin_clz(collector->heap_count - 1));
}

unsigned nearest_rank_count(const struct collector *collector) {
    return ranks_per_round(collector) * (collector->space.arena_count > 1 ? 2 : 1);
}

/* Flipping low bits first reaches the siblings, then the cousins. The first round keeps to the home node. */
struct heap *nearest_heap(const struct collector *collector, unsigned home, unsigned rank) {
    unsigned round_length = ranks_per_round(collector), index = home ^ (rank & (round_length - 1));
    if (index >= collector->heap_count)
        return NULL;
    bool is_local = collector->heaps[index].arena_index == collector->heaps[home].arena_index;
    return is_local == (rank < round_length) ? &collector->heaps[index] : NULL;
}

struct inflow collector_inflow(const struct collector *collector) {
    struct inflow inflow = {
        {0, load_relaxed(&collector->entered_bytes[GEN1]), load_relaxed(&collector->entered_bytes[GEN2])}};
    for (unsigned i = 0; i < collector->heap_count; i++)
        inflow.bytes[GEN0] += load_relaxed(&collector->heaps[i].allocated_bytes);
    return inflow;
}

struct heap_sizes collector_sizes(const struct collector *collector) {
    struct heap_sizes sizes;
    for (enum area area = 0; area < AREA_COUNT; area++) {
        size_t footprint_bytes = load_relaxed(&collector->space.footprint_bytes[area]);
        sizes.object_bytes[area] = load_relaxed(&collector->space.object_bytes[area]);
        sizes.free_bytes[area] = footprint_bytes - smaller(footprint_bytes, sizes.object_bytes[area]);
    }
    for (unsigned i = 0; i < collector->space.arena_count; i++)
        sizes.free_bytes[AREA_LARGE] += load_relaxed(&collector->space.arenas[i].large_gap_bytes);
    sizes.object_bytes[AREA_GEN0] += collector_inflow(collector).bytes[GEN0];
    return sizes;
}

size_t collector_allocated_bytes(const struct collector *collector) {
    return load_relaxed(&collector->allocated_bytes) + collector_inflow(collector).bytes[GEN0];
}

struct budget_context collector_budget_context(struct collector *collector) {
    struct space *space = &collector->space;
    size_t capacity_bytes = space->map.bytes, used_bytes = 0;
    if (collector->tuning.hard_limit_bytes)
        capacity_bytes =
            smaller(capacity_bytes, collector->tuning.hard_limit_bytes / GRANULE_COST_BYTES * GRANULE_BYTES);
    for (enum area area = 0; area < AREA_COUNT; area++)
        used_bytes += load_relaxed(&space->footprint_bytes[area]);
    return (struct budget_context){&collector->tuning, collector->heap_count,
                                   capacity_bytes - smaller(capacity_bytes, used_bytes)};
}

void collector_set_budgets(struct collector *collector, struct budgets budgets) {
    lock_acquire(&collector->counters_lock);
    collector->budgets = budgets;
    lock_release(&collector->counters_lock);
    bool is_held_off = collector->old_is_being_collected || collector->tuning.latency_mode == LATENCY_LOW;
    size_t trigger_bytes = pacer_trigger_bytes(budgets.bytes[GEN2], collector->old_lead_bytes);
    store_relaxed(&collector->old_trigger_bytes, is_held_off ? SIZE_MAX : trigger_bytes);
    for (unsigned i = 0; i < collector->heap_count; i++)
        store_relaxed(&collector->heaps[i].budget_bytes,
                      larger(budgets.bytes[GEN0] / collector->heap_count, 1));
}

void collector_release_free_memory(struct collector *collector) {
    for (unsigned i = 0; i < collector->heap_count; i++)
        heap_release_spares(&collector->space, &collector->heaps[i]);
    pool_trim(&collector->space, SIZE_MAX);
}

void collector_discard_work_stacks(struct collector *collector) {
    pages_discard(collector->marker_stack, work_bytes(collector, collector->mapped_work_capacity));
}

static size_t fitted_work_capacity(const struct collector *collector, size_t limit_bytes) {
    return smaller(work_capacity_under(collector, limit_bytes), collector->mapped_work_capacity);
}

size_t collector_work_bytes_under(const struct collector *collector, size_t limit_bytes) {
    return limit_bytes ? work_bytes(collector, fitted_work_capacity(collector, limit_bytes)) : 0;
}

void collector_fit_work_stacks(struct collector *collector, size_t limit_bytes) {
    collector->work_capacity = fitted_work_capacity(collector, limit_bytes);
    init_work_stacks(collector);
    size_t kept_entries = collector->old_is_being_collected ? collector->mapped_work_capacity : 0;
    pages_discard(collector->marker_stack + kept_entries,
                  work_bytes(collector, collector->mapped_work_capacity) - kept_entries * sizeof(work_item));
    size_t before_bytes = collector->counted_work_bytes,
           bytes = collector_work_bytes_under(collector, limit_bytes);
    if (bytes < before_bytes)
        commit_refund(&collector->space, before_bytes - bytes);
    else
        commit_charge(&collector->space, bytes - before_bytes, FOR_PROMISE);
    collector->counted_work_bytes = bytes;
}
