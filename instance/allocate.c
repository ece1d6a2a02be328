/* See allocate.h. */
#include "instance/allocate.h"

#include "core/collect/stalls.h"
#include "core/collect/steering.h"
#include "core/heap/direct.h"
#include "core/heap/large.h"
#include "core/heap/pool.h"
#include "core/heap/touching.h"
#include "core/refs/releases.h"
#include "os/wait.h"

#include <stdio.h>

/* Other threads' collections are trusted this often before the thread insists on its own; and other threads
 * may take the room that its last resort made this often. */
enum { MAX_DEFERRALS = 4, MAX_LAST_RESORTS = 16 };

/* Finalizers can bring objects back for ever. */
enum { MAX_FINALIZER_WAITS = 4 };

enum obstacle { NO_OBSTACLE, GEN0_BUDGET, GEN2_BUDGET, OVERDRAFT, NO_MEMORY, TOO_MUCH_OVERHEAD };

/* What is tried when there is no memory, in this order. The last may be repeated. */
enum remedy { COLLECT_YOUNG, COLLECT_EVERYTHING, COMPACT_EVERYTHING };
static const struct request remedies[] = {
    [COLLECT_YOUNG] = {GEN1, .reason = REASON_NO_MEMORY},
    [COLLECT_EVERYTHING] = {GEN2, .reason = REASON_NO_MEMORY},
    [COMPACT_EVERYTHING] = {GEN2, REASON_NO_MEMORY, .compaction = COMPACT_ALL}};

struct allocation {
    struct instance *instance;
    struct allocation_context *context;
    struct need need;
    unsigned flags;               /* for an object */
    enum handle_kind handle_kind; /* for a handle, which is all that is needed outside the heap */
    struct object *object;
    struct handle *handle;

    enum obstacle obstacle;
    uint64_t epoch;                      /* before the attempt that met it */
    uint64_t held_since_ns, released_ns; /* the first is 0 until something holds the thread */

    bool ignores_gen0_budget, ignores_gen2_budget, ignores_overdraft;
    unsigned remedy, deferrals, finalizer_waits;
    uint64_t cycle_id;        /* that it has hastened */
    bool has_left_finalizers; /* its last collection for memory did */
    bool is_hopeless;
};

/* Why this thread's last allocation failed, for the message. */
static THREAD_LOCAL bool is_refused_for_overhead;

/* ---- One attempt ---- */

static size_t span_bytes(const struct allocation *allocation) {
    const struct instance *instance = allocation->instance;
    size_t limit_bytes = load_relaxed(&instance->no_gc.is_active)
                             ? NO_GC_SPAN_BYTES
                             : collector_span_limit_bytes(instance->collector);
    return context_span_bytes(instance->space, allocation->context, allocation->need.bytes, limit_bytes);
}

static struct object *allocate_in_span(const struct allocation *allocation) {
    const struct instance *instance = allocation->instance;
    if (instance->space->is_direct)
        return direct_allocate(instance->space, allocation->context, allocation->need.bytes,
                               instance->zeroed_ahead_bytes);
    if (allocation->flags & ALLOCATE_ZEROING_OPTIONAL)
        return context_allocate_unzeroed(instance->space, allocation->context, allocation->need.bytes);
    return context_allocate(instance->space, allocation->context, allocation->need.bytes,
                            instance->zeroed_ahead_bytes);
}

/* The nearest nursery that is in use comes first. With no region left to take, any other may still have a
 * spare one, or gaps. */
static enum obstacle try_small(struct allocation *allocation) {
    struct space *space = allocation->instance->space;
    const struct nursery *first = nursery_in_use_near(space, instance_home_nursery(allocation->instance));
    if (!allocation->ignores_gen0_budget && gen0_is_spent(space, first))
        return GEN0_BUDGET;
    for_each_nearest(index, &space->nursery_places, first->index) {
        if (context_take_span(space, allocation->context, &space->nurseries[index], allocation->need.bytes,
                              span_bytes(allocation))) {
            allocation->object = allocate_in_span(allocation);
            return NO_OBSTACLE;
        }
    }
    return NO_MEMORY;
}

/* The pause that it asks for is planned by the budgets, as if gen0's were spent. */
static enum obstacle try_direct(struct allocation *allocation) {
    struct instance *instance = allocation->instance;
    struct space *space = instance->space;
    if (!allocation->ignores_gen0_budget &&
        space_entered_bytes(space, GEN2) >= collector_direct_limit_bytes(instance->collector))
        return GEN0_BUDGET;
    struct nursery *nursery = &space->nurseries[instance_home_nursery(instance)];
    bool has_room =
        direct_find_room(space, allocation->context, nursery, allocation->need.bytes, span_bytes(allocation));
    raise_to(&instance->thrashing.searched_ns, direct_searched_ns(allocation->context));
    if (!has_room)
        return allocation->ignores_gen2_budget || collector_old_trigger_bytes(instance->collector) == SIZE_MAX
                   ? NO_MEMORY
                   : GEN2_BUDGET;
    allocation->object = allocate_in_span(allocation);
    notices_check(&instance->notices, instance->collector);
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

static struct object *allocate_large(const struct allocation *allocation, const struct nursery *nursery) {
    struct instance *instance = allocation->instance;
    const struct host *host = collector_host(instance->collector);
    struct large_block *block = large_reserve(instance->space, nursery->arena_index, allocation->need.bytes,
                                              allocation->flags & ALLOCATE_HAS_REFERENCES);
    if (!block)
        return NULL;
    if (allocation->flags & ALLOCATE_ZEROING_OPTIONAL)
        block->dirty_to = smaller(block->dirty_to, block->start + CACHE_LINE_BYTES);
    /* Among many threads one is always zeroing, and no pause should wait for that. */
    host->while_blocked(host->self, zero_block, &(struct zeroing){instance->space, block});
    /* The program will touch the rest, and a pause does wait for that. */
    count_touched_range(block->start, block->dirty_from);
    count_touched_range(block->dirty_to, large_block_end(block));
    return large_publish(instance->space, block, allocation->flags & ALLOCATE_PINNED);
}

static enum obstacle try_old(struct allocation *allocation) {
    struct instance *instance = allocation->instance;
    size_t entered_bytes = space_entered_bytes(instance->space, GEN2);
    if (!allocation->ignores_gen2_budget && entered_bytes &&
        entered_bytes + allocation->need.bytes > collector_old_trigger_bytes(instance->collector))
        return GEN2_BUDGET;
    struct nursery *nursery = &instance->space->nurseries[instance_home_nursery(instance)];
    allocation->object = allocation->need.kind == NEED_LARGE
                             ? allocate_large(allocation, nursery)
                             : nursery_allocate_pinned(instance->space, nursery, allocation->need.bytes);
    if (!allocation->object)
        return NO_MEMORY;

    totals_add(&instance->space->totals, allocated_bytes, allocation->need.bytes);
    allocation->context->large_bytes += (int64_t)allocation->need.bytes;
    no_gc_count_old(instance, allocation->need);
    notices_check(&instance->notices, instance->collector);
    return NO_OBSTACLE;
}

static void note_held(struct allocation *allocation, uint64_t since_ns) {
    if (!allocation->held_since_ns)
        allocation->held_since_ns = since_ns;
}

/* A thread that has just been held pays next time, so that it does not feel the two as one stall. */
static void assist(struct allocation *allocation, bool is_old) {
    struct instance *instance = allocation->instance;
    if (allocation->held_since_ns && !is_old)
        return;
    if (unlikely(load_relaxed(&instance->is_forked)) && space_cycle_state(instance->space) != CYCLE_IDLE)
        instance_exclusively(instance, instance_resume_after_fork, instance);
    bool is_direct = instance->space->is_direct;
    size_t bytes =
        is_old ? allocation->need.bytes
               : (is_direct ? direct_take_charged_bytes(allocation->context) : span_bytes(allocation));
    note_held(allocation, collector_assist(instance->collector, bytes, is_old || is_direct));
}

static void touch_home_granule(void *argument) {
    const struct instance *instance = argument;
    touch_granule(instance->space, instance->space->nurseries[instance_home_nursery(instance)].arena_index);
}

static void touch_ahead_if_scarce(const struct allocation *allocation) {
    struct instance *instance = allocation->instance;
    const struct host *host = collector_host(instance->collector);
    if (!allocation->held_since_ns &&
        pool_is_scarce(instance->space,
                       instance->space->nurseries[instance_home_nursery(instance)].arena_index))
        host->while_blocked(host->self, touch_home_granule, instance);
}

static bool is_born_old(const struct allocation *allocation) {
    return allocation->need.kind == NEED_PINNED || allocation->need.kind == NEED_LARGE;
}

/* Within a no-GC region, its promise stands in for the budgets. */
static enum obstacle try_for_object(struct allocation *allocation) {
    struct instance *instance = allocation->instance;
    bool is_old = is_born_old(allocation), is_promised = load_acquire(&instance->no_gc.is_active);
    if (!is_promised && load_relaxed(&instance->space->account.is_overdrawn) &&
        !allocation->ignores_overdraft)
        return OVERDRAFT;
    if (!is_old && (allocation->object = allocate_in_span(allocation)))
        return NO_OBSTACLE;
    if (!is_promised && thrashing_refuses(&instance->thrashing))
        return TOO_MUCH_OVERHEAD;
    assist(allocation, is_old);
    if ((allocation->flags & ALLOCATE_FINALIZABLE) || allocation->context->spare_registrations)
        note_held(allocation, backlog_keep_pace(instance));
    if (!is_old)
        touch_ahead_if_scarce(allocation);
    allocation->released_ns = allocation->held_since_ns ? now_ns() : 0;
    allocation->epoch = collector_epoch(instance->collector);
    if (no_gc_is_spent(instance, allocation->need))
        return allocation->need.kind == NEED_LARGE ? GEN2_BUDGET : GEN0_BUDGET;
    return (is_old ? try_old : (instance->space->is_direct ? try_direct : try_small))(allocation);
}

static enum obstacle try_once(struct allocation *allocation) {
    if (allocation->need.kind != NEED_OUTSIDE)
        return try_for_object(allocation);
    allocation->released_ns = allocation->held_since_ns ? now_ns() : 0;
    allocation->epoch = collector_epoch(allocation->instance->collector);
    allocation->handle = instance_create_handle(allocation->instance, allocation->handle_kind, NULL);
    return allocation->handle ? NO_OBSTACLE : NO_MEMORY;
}

/* ---- Removing an obstacle, under the collection lock ---- */

static bool needs_room_in_gen2(const struct allocation *allocation) {
    return is_born_old(allocation) || allocation->instance->space->is_direct;
}

static void collect_for_memory(struct allocation *allocation) {
    if (allocation->remedy == COLLECT_YOUNG && needs_room_in_gen2(allocation))
        allocation->remedy++;
    unsigned remedy = allocation->remedy++;
    struct request request = remedies[smaller(remedy, COMPACT_EVERYTHING)];
    request.need = allocation->need;
    const struct finalization *finalization = collector_finalization(allocation->instance->collector);
    uint64_t finished_count = finalization_finished_count(finalization);
    enum outcome outcome = instance_collect_locked(allocation->instance, request);
    releases_run_all(collector_handles(allocation->instance->collector)); /* which frees their handles */
    allocation->has_left_finalizers = finalization->queued_count != finished_count;
    allocation->is_hopeless = remedy >= COMPACT_EVERYTHING &&
                              (outcome == OUTCOME_NO_ROOM || remedy >= COMPACT_EVERYTHING + MAX_LAST_RESORTS);
}

static void collect_for_budget(struct allocation *allocation) {
    struct request request = {GEN0, REASON_GEN0_BUDGET, .may_be_background = true};
    if (allocation->obstacle == GEN2_BUDGET) {
        request = (struct request){GEN2, REASON_LARGE_ALLOCATION, .may_be_background = true};
        allocation->ignores_gen2_budget = true;
    }
    /* Even if nothing is collected: a cycle may be waiting for the region to end. */
    no_gc_interrupt(allocation->instance, false);
    instance_collect_locked(allocation->instance, request);
}

/* Only compaction frees whole granules, which is what memory outside the heap can be exchanged for. */
static void collect_for_overdraft(struct allocation *allocation) {
    struct instance *instance = allocation->instance;
    struct commit_account *account = &instance->space->account;
    allocation->ignores_overdraft = true;
    if (instance->no_gc.is_active || !load_relaxed(&account->is_overdrawn))
        return;
    instance_collect_locked(instance, remedies[COMPACT_EVERYTHING]);
    store_relaxed(&account->drawn_bytes, 0);
    store_relaxed(&account->is_overdrawn, false);
}

static void remove_obstacle(void *argument) {
    struct allocation *allocation = argument;
    bool was_overtaken = collector_epoch(allocation->instance->collector) != allocation->epoch;
    if (allocation->obstacle == OVERDRAFT)
        collect_for_overdraft(allocation);
    else if (allocation->obstacle == NO_MEMORY &&
             (!was_overtaken || allocation->deferrals++ >= MAX_DEFERRALS))
        collect_for_memory(allocation);
    else if (!was_overtaken && !no_gc_ring_alarm(allocation->instance))
        collect_for_budget(allocation);
    /* A thread that has sat through one collection gets its span. Otherwise a quicker neighbour could spend
     * each new budget before this one has woken, and hold it through pause after pause. */
    allocation->ignores_gen0_budget |= allocation->obstacle == GEN0_BUDGET;
}

/* A cycle comes before a blocking collection of gen2, and after one of the young generations. */
static bool is_left_to_cycle(struct allocation *allocation) {
    return allocation->remedy == (needs_room_in_gen2(allocation) ? COLLECT_YOUNG : COLLECT_EVERYTHING) &&
           collector_hasten_cycle(allocation->instance->collector, &allocation->cycle_id);
}

/* What they held is free once they have run and gen2 is collected again. */
static void wait_for_finalizers(struct allocation *allocation) {
    allocation->has_left_finalizers = false;
    if (allocation->finalizer_waits++ >= MAX_FINALIZER_WAITS || !backlog_wait_for_all(allocation->instance))
        return;
    allocation->remedy = COLLECT_EVERYTHING;
    allocation->is_hopeless = false;
}

static void nap(void *unused) {
    (void)unused;
    sleep_ns(NS_PER_MS);
}

/* No collection can move a block that another thread is zeroing, so the last resort is not repeated at once.
 */
static void wait_for_zeroing(const struct instance *instance) {
    enum { MOST_NAPS = 100 };
    const struct host *host = collector_host(instance->collector);
    for (unsigned naps = 0; naps < MOST_NAPS && large_has_reserved(instance->space); naps++)
        host->while_blocked(host->self, nap, NULL);
}

/* ---- The loop ---- */

/* Gen1 every fourth time and gen2 every sixteenth, with everything moved that can be. */
static void collect_if_stressed(struct instance *instance) {
    uint64_t period = instance->fixed.stress_allocations, count = add_relaxed(&instance->stress_count, 1) + 1;
    if (count % period || load_relaxed(&instance->no_gc.is_active))
        return;
    uint64_t round = count / period;
    enum generation generation = round % 16 == 0 ? GEN2 : (round % 4 == 0 ? GEN1 : GEN0);
    instance_collect(instance, (struct request){generation, REASON_STRESS, .compaction = COMPACT_SMALL});
}

static void renew_for_all(void *argument) {
    struct allocation *allocation = argument;
    remove_obstacle(allocation);
    gate_open(&allocation->instance->budget_renewed);
}

static void await_renewal(void *instance) {
    gate_await_opening(&((struct instance *)instance)->budget_renewed);
}

/* All threads meet a spent budget at about the same time. In a queue for the collection lock they would wake
 * one by one after the pause, only to find nothing to do. So one goes, and the others wait for it together.
 */
static void renew_budget(struct allocation *allocation) {
    struct instance *instance = allocation->instance;
    const struct host *host = collector_host(instance->collector);
    if (gate_close(&instance->budget_renewed)) {
        instance_exclusively(instance, renew_for_all, allocation);
        return;
    }
    uint64_t since_ns = collector_begin_hold(instance->collector);
    host->while_blocked(host->self, await_renewal, instance);
    collector_end_hold(instance->collector, since_ns);
    allocation->ignores_gen0_budget |=
        allocation->obstacle == GEN0_BUDGET && collector_epoch(instance->collector) != allocation->epoch;
}

static void try_until_done(struct allocation *allocation) {
    struct instance *instance = allocation->instance;
    while ((allocation->obstacle = try_once(allocation)) != NO_OBSTACLE) {
        note_held(allocation, now_ns());
        if (allocation->obstacle == NO_MEMORY && allocation->has_left_finalizers)
            wait_for_finalizers(allocation);
        if (allocation->obstacle == TOO_MUCH_OVERHEAD ||
            (allocation->obstacle == NO_MEMORY && allocation->is_hopeless))
            break;
        if (allocation->obstacle == NO_MEMORY && allocation->remedy > COMPACT_EVERYTHING)
            wait_for_zeroing(instance);
        if (allocation->obstacle == GEN0_BUDGET || allocation->obstacle == GEN2_BUDGET)
            renew_budget(allocation);
        else if (allocation->obstacle != NO_MEMORY || !is_left_to_cycle(allocation))
            instance_exclusively(instance, remove_obstacle, allocation);
    }
    if (allocation->held_since_ns)
        collector_note_stall(instance->collector, excess(allocation->released_ns, allocation->held_since_ns));
    if (allocation->obstacle != NO_OBSTACLE)
        own(is_refused_for_overhead) = allocation->obstacle == TOO_MUCH_OVERHEAD;
}

struct handle *instance_allocate_handle(struct instance *instance, enum handle_kind kind) {
    struct allocation allocation = {instance, .need = {NEED_OUTSIDE, MOST_BYTES_FOR_A_HANDLE},
                                    .handle_kind = kind};
    try_until_done(&allocation);
    return allocation.handle;
}

static NEVER_INLINE struct object *allocate_or_collect(struct instance *instance,
                                                       struct allocation_context *context, size_t bytes,
                                                       unsigned flags, uint64_t held_since_ns) {
    enum need_kind kind = flags & ALLOCATE_PINNED ? NEED_PINNED : NEED_GEN0;
    if (bytes >= instance->space->large_object_bytes || (flags & ALLOCATE_LARGE)) {
        if (bytes > room_for_largest_object(instance->space)) {
            own(is_refused_for_overhead) = false;
            return NULL;
        }
        kind = NEED_LARGE;
    }
    if (unlikely(instance->fixed.stress_allocations))
        collect_if_stressed(instance);
    struct handle *registration = NULL;
    if ((flags & ALLOCATE_FINALIZABLE) &&
        !(registration = instance_allocate_handle(instance, HANDLE_FINALIZABLE)))
        return NULL;
    struct allocation allocation = {instance,
                                    context,
                                    {kind, round_up(bytes, WORD_BYTES)},
                                    .flags = flags,
                                    .held_since_ns = held_since_ns,
                                    .released_ns = held_since_ns ? now_ns() : 0};
    try_until_done(&allocation);
    instance_note_size(instance);
    handle_fill_or_destroy(registration, allocation.object);
    return allocation.object;
}

static bool has_spare_registration(struct instance *instance, struct allocation_context *context) {
    if (!context->spare_registrations)
        context->spare_registrations = address_of(handle_create_spares(
            collector_handles(instance->collector),
            backend_handle_shard(collector_backend(instance->collector)), HANDLE_FINALIZABLE));
    return context->spare_registrations;
}

void instance_retire_context(struct instance *instance, struct allocation_context *context) {
    handle_destroy_spares((struct handle *)(uintptr_t)context->spare_registrations);
    context->spare_registrations = 0;
    context_retire(instance->space, context);
}

/* Most calls only need more of their span zeroed, or a registration. That comes first: memory that is handed
 * out must get its type, or gen0 could not be walked. */
struct object *instance_allocate(struct instance *instance, struct allocation_context *context, size_t bytes,
                                 unsigned flags, uint64_t held_since_ns) {
    bool is_plain = !(flags & ~(ALLOCATE_FINALIZABLE | ALLOCATE_HAS_REFERENCES)) &&
                    bytes < instance->space->large_object_bytes && !held_since_ns &&
                    !instance->fixed.stress_allocations &&
                    !load_relaxed(&instance->space->account.is_overdrawn);
    bool is_finalizable = flags & ALLOCATE_FINALIZABLE;
    struct object *object = NULL;
    if (is_plain && (!is_finalizable || has_spare_registration(instance, context)))
        object = instance->space->is_direct
                     ? direct_allocate(instance->space, context, round_up(bytes, WORD_BYTES),
                                       instance->zeroed_ahead_bytes)
                     : context_allocate(instance->space, context, round_up(bytes, WORD_BYTES),
                                        instance->zeroed_ahead_bytes);
    if (!object)
        return allocate_or_collect(instance, context, bytes, flags, held_since_ns);
    if (is_finalizable)
        context_register(context, object);
    return object;
}

void instance_describe_no_memory(const struct instance *instance, size_t bytes, char *message,
                                 size_t capacity) {
    const struct space *space = instance->space;
    size_t limit_bytes = load_relaxed(&space->account.limit_bytes);
    size_t committed_bytes = load_relaxed(&space->account.committed_bytes);
    if (own(is_refused_for_overhead))
        (void)snprintf(message, capacity,
                       "out of memory: collections take more of the time than OverheadLimit allows, with %zu "
                       "bytes committed",
                       committed_bytes);
    else if (load_relaxed(&space->account.was_refused))
        (void)snprintf(message, capacity,
                       "out of memory: the system refuses a request for %zu bytes (ulimit -d, "
                       "vm.overcommit_memory), with %zu committed",
                       bytes, committed_bytes);
    else if (limit_bytes && limit_bytes < space->map.bytes)
        (void)snprintf(
            message, capacity,
            "out of memory: a request for %zu bytes does not fit under the limit of %zu bytes (%s), "
            "with %zu committed",
            bytes, limit_bytes, load_relaxed(&instance->limit_setting), committed_bytes);
    else
        (void)snprintf(
            message, capacity,
            "out of memory: a request for %zu bytes does not fit in the %zu bytes of address space "
            "reserved (RegionRange, ulimit -v), with %zu committed",
            bytes, space->map.bytes, committed_bytes);
}
