/* See no_gc.h. */
#include "instance/no_gc.h"

#include "core/heap/pool.h"
#include "instance/instance.h"

/* Gen0's budget counts whole spans: a quarter of one may go unused, and each thread holds one. */
enum { SPANS_IN_HAND_BYTES = 256 << 10 };

enum { MAX_BUDGETS_BEHIND = 3 };

struct no_gc_call {
    struct instance *instance;
    struct no_gc_region wanted;
    enum no_gc_preparation preparation;
    enum no_gc_status status;
};

static size_t with_slack(size_t small_bytes) {
    return small_bytes + small_bytes / 3 + SPANS_IN_HAND_BYTES;
}

/* Counted from the start of the region. */
static void allow(struct instance *instance, size_t small_bytes, size_t large_bytes) {
    const struct no_gc_region *region = &instance->no_gc;
    collector_grant_allowance(instance->collector, region->gen0_before_bytes + small_bytes,
                              region->old_before_bytes + large_bytes);
}

static void allow_all(struct instance *instance) {
    const struct no_gc_region *region = &instance->no_gc;
    allow(instance, with_slack(region->small_bytes), region->large_bytes);
}

/* The addresses for small objects are opened now, since the system may refuse them later. */
static bool has_room(struct space *space, const struct no_gc_region *wanted) {
    size_t small_bytes = with_slack(wanted->small_bytes), regions = small_bytes / REGION_BYTES + 1;
    return small_bytes + wanted->large_bytes + 2 * (size_t)GRANULE_BYTES <= room_bytes(space) &&
           (pool_available_regions(space, FOR_PROGRAM, regions) >= regions ||
            !load_relaxed(&space->account.was_refused));
}

static void collect_everything(struct instance *instance, enum compaction compaction) {
    instance_collect_locked(instance, (struct request){GEN2, REASON_NO_GC_REGION, .compaction = compaction});
}

/* A program that is always in one region or another gives a cycle its turns only here, and cannot be made to
 * assist it. If the cycle has fallen far behind, a blocking collection takes its place. */
static void collect_what_is_due(struct instance *instance, bool may_block) {
    struct collector *collector = instance->collector;
    collector_advance_cycle(collector);
    size_t old_budget_bytes = collector_budgets(collector).bytes[GEN2];
    if (may_block && cycle_is_marking(space_cycle_state(instance->space)) &&
        space_entered_bytes(instance->space, GEN2) > MAX_BUDGETS_BEHIND * old_budget_bytes)
        collect_everything(instance, COMPACT_IF_IT_PAYS);
    else
        instance_collect_locked(instance, (struct request){GEN0, REASON_NO_GC_REGION,
                                                           .may_be_background = true, .is_by_budgets = true});
}

static void prepare(const struct no_gc_call *call) {
    struct instance *instance = call->instance;
    bool may_block = call->preparation != COLLECT_WHAT_IS_DUE;
    if (call->preparation != COLLECT_ALL_IN_ANY_CASE)
        collect_what_is_due(instance, may_block);
    if (call->preparation == COLLECT_ALL_IN_ANY_CASE ||
        (may_block && !has_room(instance->space, &call->wanted)))
        collect_everything(instance, COMPACT_IF_IT_PAYS);
    if (may_block && !has_room(instance->space, &call->wanted))
        collect_everything(instance, COMPACT_ALL);
}

static void begin(void *argument) {
    struct no_gc_call *call = argument;
    struct instance *instance = call->instance;
    struct no_gc_region *region = &instance->no_gc;
    if (region->is_active) {
        call->status = NO_GC_ALREADY_STARTED;
        return;
    }
    prepare(call);
    region->early_ending = NO_GC_OK;
    if (!has_room(instance->space, &call->wanted)) {
        call->status = NO_GC_NO_MEMORY;
        return;
    }
    region->gen0_before_bytes = space_entered_bytes(instance->space, GEN0);
    region->old_before_bytes = space_entered_bytes(instance->space, GEN2);
    region->small_bytes = call->wanted.small_bytes;
    region->large_bytes = call->wanted.large_bytes;
    region->alarm = NULL;
    store_relaxed(&region->is_active, true);
    allow_all(instance);
}

enum no_gc_status no_gc_begin(struct instance *instance, size_t small_bytes, size_t large_bytes,
                              enum no_gc_preparation preparation) {
    if (small_bytes == 0 && large_bytes == 0)
        return NO_GC_BAD_SIZE;
    if (larger(small_bytes, large_bytes) > instance->space->map.bytes)
        return NO_GC_NO_MEMORY;
    struct no_gc_call call = {
        instance, {.small_bytes = small_bytes, .large_bytes = large_bytes}, preparation, NO_GC_OK};
    instance_exclusively(instance, begin, &call);
    return call.status;
}

static void leave(struct instance *instance, enum no_gc_status early_ending) {
    store_relaxed(&instance->no_gc.is_active, false);
    instance->no_gc.early_ending = early_ending;
    if (instance->no_gc.alarm)
        instance->no_gc.alarm(instance->no_gc.alarm_argument, false);
    instance->no_gc.alarm = NULL;
    collector_withdraw_allowance(instance->collector);
}

static void end(void *argument) {
    struct no_gc_call *call = argument;
    struct no_gc_region *region = &call->instance->no_gc;
    if (!region->is_active)
        call->status = region->early_ending == NO_GC_OK ? NO_GC_NOT_STARTED : region->early_ending;
    leave(call->instance, NO_GC_OK);
}

enum no_gc_status no_gc_end(struct instance *instance) {
    struct no_gc_call call = {.instance = instance};
    instance_exclusively(instance, end, &call);
    return call.status;
}

void no_gc_interrupt(struct instance *instance, bool is_induced) {
    if (instance->no_gc.is_active)
        leave(instance, is_induced ? NO_GC_COLLECTED : NO_GC_OVERRUN);
}

/* ---- The alarm: the budgets are lowered to its mark, and raised again when it rings. ---- */

static void set_alarm(void *argument) {
    struct no_gc_call *call = argument;
    struct no_gc_region *region = &call->instance->no_gc;
    size_t bytes = call->wanted.small_bytes, promised_bytes = region->small_bytes + region->large_bytes;
    if (!region->is_active) {
        call->status = NO_GC_NOT_STARTED;
    } else if (region->alarm) {
        call->status = NO_GC_ALREADY_STARTED;
    } else if (bytes > promised_bytes) {
        call->status = NO_GC_BAD_SIZE;
    } else {
        region->alarm = call->wanted.alarm;
        region->alarm_argument = call->wanted.alarm_argument;
        double share = (double)bytes / (double)promised_bytes;
        allow(call->instance, (size_t)(share * (double)region->small_bytes),
              (size_t)(share * (double)region->large_bytes));
    }
}

enum no_gc_status no_gc_set_alarm(struct instance *instance, size_t bytes, no_gc_alarm *alarm,
                                  void *argument) {
    struct no_gc_call call = {
        instance, {.small_bytes = bytes, .alarm = alarm, .alarm_argument = argument}, .status = NO_GC_OK};
    instance_exclusively(instance, set_alarm, &call);
    return call.status;
}

bool no_gc_ring_alarm(struct instance *instance) {
    struct no_gc_region *region = &instance->no_gc;
    if (!region->alarm)
        return false;
    allow_all(instance);
    region->alarm(region->alarm_argument, true);
    region->alarm = NULL;
    return true;
}
