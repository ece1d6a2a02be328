/* See allocate.h. */
#include "instance/allocate.h"

#include "core/heap/large.h"

/* Zeroed just before use, a piece is still in the first-level cache when the program fills it. A longer one
 * takes more prefetches than a processor keeps in flight. */
enum { PIECE_ZEROED_BYTES = 2 << 10 };

/* Zeroing more than this would keep a waiting collection waiting. */
enum { MAX_UNINTERRUPTED_ZEROING_BYTES = 4 << 20 };

/* Other threads' collections are trusted this often before the thread insists on its own; and other threads
 * may take the room that its last resort made this often. */
enum { MAX_DEFERRALS = 4, MAX_LAST_RESORTS = 16 };

enum obstacle { NO_OBSTACLE, GEN0_BUDGET, GEN2_BUDGET, NO_MEMORY };

enum remedy { COLLECT_YOUNG, COLLECT_EVERYTHING, COMPACT_EVERYTHING };

struct allocation {
    struct instance *instance;
    struct allocation_context *context;
    size_t bytes;
    unsigned flags;
    struct object *object;
    struct handle *registration;

    enum obstacle obstacle;
    uint64_t epoch; /* before the attempt that met it */
    bool ignores_gen2_budget;
    unsigned remedy, deferrals;
    bool is_hopeless;
};

static size_t piece_bytes(const struct instance *instance) {
    return instance->blueprint.stress_allocations ? 0
                                                  : PIECE_ZEROED_BYTES; /* Stress counts each allocation */
}

/* Moves on whenever an obstacle may have gone. */
static uint64_t current_epoch(const struct instance *instance) {
    return load_relaxed(&instance->collector.pause_count) + load_acquire(&instance->no_gc.budget_changes);
}

/* ---- One attempt ---- */

/* A thread whose own heap is spent goes on with the budget of the nearest that is not. */
static struct heap *heap_with_budget(const struct collector *collector, unsigned home) {
    for (unsigned rank = 0, count = nearest_rank_count(collector); rank < count; rank++) {
        struct heap *heap = nearest_heap(collector, home, rank);
        if (heap && heap_has_budget(heap))
            return heap;
    }
    return NULL;
}

/* With no region left to take, another heap may still have a spare one, or gaps. */
static bool take_span_from_any(struct collector *collector, const struct allocation *allocation,
                               unsigned first) {
    unsigned count = allocation->remedy > COLLECT_YOUNG ? collector->heap_count : 1;
    for (unsigned i = 0; i < count; i++)
        if (context_take_span(&collector->space, allocation->context,
                              &collector->heaps[(first + i) % collector->heap_count], allocation->bytes))
            return true;
    return false;
}

static enum obstacle try_small(struct allocation *allocation) {
    struct instance *instance = allocation->instance;
    struct collector *collector = &instance->collector;
    struct heap *heap = heap_with_budget(collector, instance_home_heap(instance));
    if (!heap)
        return GEN0_BUDGET;
    if (!take_span_from_any(collector, allocation, heap->index))
        return NO_MEMORY;
    allocation->object =
        context_allocate(&collector->space, allocation->context, allocation->bytes, piece_bytes(instance));
    return NO_OBSTACLE;
}

struct zeroing {
    const struct space *space;
    const struct large_block *block;
};

static void zero_block(void *argument) {
    const struct zeroing *zeroing = argument;
    large_zero(zeroing->space, zeroing->block);
}

static struct object *allocate_large(const struct allocation *allocation, const struct heap *heap) {
    struct collector *collector = &allocation->instance->collector;
    struct large_block *block = large_reserve(&collector->space, heap->arena_index, allocation->bytes);
    if (!block)
        return NULL;
    if (allocation->flags & ALLOCATE_ZEROING_OPTIONAL)
        block->dirty_to = smaller(block->dirty_to, block->start + CACHE_LINE_BYTES);
    struct zeroing zeroing = {&collector->space, block};
    if (allocation->bytes > MAX_UNINTERRUPTED_ZEROING_BYTES)
        collector->host.while_blocked(collector->host.self, zero_block, &zeroing);
    else
        zero_block(&zeroing);
    return large_publish(&collector->space, block, allocation->flags & ALLOCATE_HAS_REFERENCES,
                         allocation->flags & ALLOCATE_PINNED);
}

static enum obstacle try_old(struct allocation *allocation) {
    struct collector *collector = &allocation->instance->collector;
    size_t entered_bytes = load_relaxed(&collector->entered_bytes[GEN2]);
    if (!allocation->ignores_gen2_budget && entered_bytes &&
        entered_bytes + allocation->bytes > load_relaxed(&collector->old_trigger_bytes))
        return GEN2_BUDGET;
    struct heap *heap = &collector->heaps[instance_home_heap(allocation->instance)];
    allocation->object = allocation->flags & ALLOCATE_LARGE
                             ? allocate_large(allocation, heap)
                             : heap_allocate_pinned(&collector->space, heap, allocation->bytes);
    if (!allocation->object)
        return NO_MEMORY;
    /* The program may publish it with a plain store. A marker that finds it there must also find it marked,
     * or would scan it before it has a type. */
    release_fence();
    add_relaxed(&collector->entered_bytes[GEN2], allocation->bytes);
    add_relaxed(&collector->allocated_bytes, allocation->bytes);
    allocation->context->large_bytes += (int64_t)allocation->bytes;
    notices_check(&allocation->instance->notices, collector);
    return NO_OBSTACLE;
}

/* The registration comes first: memory that is handed out must get its type, or gen0 could not be walked. */
static enum obstacle try_once(struct allocation *allocation) {
    struct instance *instance = allocation->instance;
    struct collector *collector = &instance->collector;
    if ((allocation->flags & ALLOCATE_FINALIZABLE) && !allocation->registration &&
        !(allocation->registration =
              handle_create(&collector->handles, instance_home_heap(instance), HANDLE_FINALIZABLE, NULL)))
        return NO_MEMORY;
    bool is_old = allocation->flags & (ALLOCATE_LARGE | ALLOCATE_PINNED);
    if (!is_old && (allocation->object = context_allocate(&collector->space, allocation->context,
                                                          allocation->bytes, piece_bytes(instance))))
        return NO_OBSTACLE;
    if (collector->backend.pace)
        collector->backend.pace(collector->backend.self);
    allocation->epoch = current_epoch(instance);
    return is_old ? try_old(allocation) : try_small(allocation);
}

/* ---- Removing an obstacle, under the collection lock ---- */

static void collect_for_memory(struct allocation *allocation) {
    if (allocation->remedy == COLLECT_YOUNG && (allocation->flags & (ALLOCATE_LARGE | ALLOCATE_PINNED)))
        allocation->remedy++;
    unsigned remedy = allocation->remedy++;
    struct request request = {.generation = remedy == COLLECT_YOUNG ? GEN1 : GEN2,
                              .reason = REASON_NO_MEMORY,
                              .compaction = remedy >= COMPACT_EVERYTHING ? COMPACT_ALL : COMPACT_IF_IT_PAYS,
                              .wanted_bytes = allocation->bytes};
    enum outcome outcome = instance_collect_locked(allocation->instance, request);
    allocation->is_hopeless = remedy >= COMPACT_EVERYTHING &&
                              (outcome == OUTCOME_NO_ROOM || remedy >= COMPACT_EVERYTHING + MAX_LAST_RESORTS);
}

static void collect_for_budget(struct allocation *allocation) {
    const struct collector *collector = &allocation->instance->collector;
    struct inflow entered = collector_inflow(collector);
    struct verdict verdict = {GEN2, REASON_LARGE_ALLOCATION};
    if (allocation->obstacle == GEN0_BUDGET)
        verdict = choose_generation(&entered, &collector->budgets, collector->old_trigger_bytes);
    else
        allocation->ignores_gen2_budget = true;
    struct request request = {verdict.generation, verdict.reason, .may_be_background = true};
    request.may_tenure =
        verdict.generation == GEN1 &&
        tenuring_pays(&collector->budgets, load_relaxed(&collector->space.object_bytes[AREA_GEN1]),
                      load_relaxed(&collector->space.footprint_bytes[AREA_GEN1]));
    instance_collect_locked(allocation->instance, request);
}

static void remove_obstacle(void *argument) {
    struct allocation *allocation = argument;
    bool was_overtaken = current_epoch(allocation->instance) != allocation->epoch;
    if (allocation->obstacle == NO_MEMORY && (!was_overtaken || allocation->deferrals++ >= MAX_DEFERRALS))
        collect_for_memory(allocation);
    else if (!was_overtaken && !no_gc_ring_alarm(allocation->instance))
        collect_for_budget(allocation);
}

/* ---- The loop ---- */

/* Gen1 every fourth time and gen2 every sixteenth, with everything moved that can be. */
static void collect_if_stressed(struct instance *instance) {
    uint64_t period = instance->blueprint.stress_allocations,
             count = add_relaxed(&instance->stress_count, 1) + 1;
    if (count % period || load_relaxed(&instance->no_gc.is_active))
        return;
    uint64_t round = count / period;
    enum generation generation = round % 16 == 0 ? GEN2 : (round % 4 == 0 ? GEN1 : GEN0);
    instance_collect(instance, (struct request){generation, REASON_STRESS, .compaction = COMPACT_SMALL},
                     false);
}

static size_t largest_possible_bytes(const struct space *space) {
    size_t limit_bytes = load_relaxed(&space->account.limit_bytes);
    return smaller(smaller(space->map.bytes / space->arena_count, MAX_OBJECT_BYTES),
                   limit_bytes ? limit_bytes : SIZE_MAX);
}

struct object *instance_allocate(struct instance *instance, struct allocation_context *context, size_t bytes,
                                 unsigned flags) {
    if (bytes >= instance->collector.large_object_bytes) {
        if (bytes > largest_possible_bytes(&instance->collector.space))
            return NULL;
        flags |= ALLOCATE_LARGE;
    }
    if (unlikely(instance->blueprint.stress_allocations))
        collect_if_stressed(instance);
    struct allocation allocation = {instance, context, round_up(bytes, WORD_BYTES), .flags = flags};
    while ((allocation.obstacle = try_once(&allocation)) != NO_OBSTACLE) {
        if (allocation.obstacle == NO_MEMORY && allocation.is_hopeless)
            break;
        instance_exclusively(instance, remove_obstacle, &allocation);
    }
    if (allocation.registration && allocation.object)
        handle_store(allocation.registration, &allocation.registration->object, allocation.object);
    else if (allocation.registration)
        handle_destroy(allocation.registration);
    return allocation.object;
}

void instance_describe_no_memory(const struct instance *instance, size_t bytes, char *message,
                                 size_t capacity) {
    const struct space *space = &instance->collector.space;
    size_t limit_bytes = load_relaxed(&space->account.limit_bytes);
    size_t committed_bytes = load_relaxed(&space->account.committed_bytes);
    if (limit_bytes && limit_bytes < space->map.bytes)
        (void)snprintf(
            message, capacity,
            "out of memory: a request for %zu bytes does not fit under the limit of %zu bytes (%s), "
            "with %zu committed",
            bytes, limit_bytes, load_relaxed(&instance->blueprint.limit_setting), committed_bytes);
    else
        (void)snprintf(
            message, capacity,
            "out of memory: a request for %zu bytes does not fit in the %zu bytes of address space "
            "reserved (RegionRange, ulimit -v), with %zu committed",
            bytes, space->map.bytes, committed_bytes);
}
