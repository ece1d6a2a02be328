/* See no_gc.h. */
#include "instance/no_gc.h"

#include "core/collect/steering.h"
#include "core/collect/trimming.h"
#include "instance/instance.h"

/* Programs reckon their objects' sizes only roughly, so they get a third more than they ask for, and this. */
enum { SLACK_BYTES = 256 << 10 };

enum { MAX_BUDGETS_BEHIND = 3 };

struct no_gc_call {
    struct instance *instance;
    struct no_gc_region wanted;
    bool may_block;
    enum no_gc_status status;
};

static size_t with_slack(size_t bytes) {
    return bytes + bytes / 3 + SLACK_BYTES;
}

static void set_marks(struct instance *instance, size_t small_bytes, size_t large_bytes, no_gc_alarm *alarm) {
    struct no_gc_region *region = &instance->no_gc;
    store_relaxed(&region->small_mark_bytes, small_bytes);
    store_relaxed(&region->large_mark_bytes, large_bytes);
    store_relaxed(&region->alarm, alarm);
    store_release(&region->is_active, true);
    collector_suspend_budgets(instance->collector, true);
}

static void allow_all(struct instance *instance) {
    set_marks(instance, with_slack(instance->no_gc.small_bytes), with_slack(instance->no_gc.large_bytes),
              NULL);
}

/* Gen0's count includes the spans that threads hold. A promise takes those for unused. An alarm must not be
 * late, and takes them for used. */
static size_t small_taken_bytes(const struct instance *instance) {
    const struct no_gc_region *region = &instance->no_gc;
    size_t unused_bytes_each = load_relaxed(&region->alarm) ? 0 : NO_GC_SPAN_BYTES + CACHE_LINE_BYTES;
    size_t bytes = excess(space_entered_bytes(instance->space, GEN0),
                          load_relaxed(&instance->space->gen0.spans_in_hand) * unused_bytes_each);
    return excess(bytes, load_relaxed(&region->gen0_before_bytes));
}

bool no_gc_is_spent(const struct instance *instance, struct need need) {
    const struct no_gc_region *region = &instance->no_gc;
    if (!load_acquire(&region->is_active))
        return false;
    if (need.kind == NEED_LARGE)
        return load_relaxed(&region->large_taken_bytes) + need.bytes >
               load_relaxed(&region->large_mark_bytes);
    return small_taken_bytes(instance) + load_relaxed(&region->pinned_taken_bytes) + need.bytes >
           load_relaxed(&region->small_mark_bytes);
}

void no_gc_count_old(struct instance *instance, struct need need) {
    struct no_gc_region *region = &instance->no_gc;
    if (load_acquire(&region->is_active))
        add_relaxed(need.kind == NEED_LARGE ? &region->large_taken_bytes : &region->pinned_taken_bytes,
                    need.bytes);
}

/* room_is_certain allows about 2.1 times the small bytes, and the smallest object with two handles needs 2.4.
 * Memory that is committed and free may be of the wrong kind, so it is given back before a refusal. */
static bool has_room(struct instance *instance, const struct no_gc_region *wanted) {
    size_t small_bytes =
        wanted->small_bytes + (size_t)collector_thread_count(instance->collector) * NO_GC_SPAN_BYTES;
    if (load_relaxed(&instance->no_gc.objects_may_take_two_handles))
        small_bytes += wanted->small_bytes / 4;
    if (room_is_certain(instance->space, small_bytes, wanted->large_bytes))
        return true;
    collector_release_free_memory(instance->collector);
    return room_is_certain(instance->space, small_bytes, wanted->large_bytes);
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
    bool may_block = call->may_block;
    collect_what_is_due(instance, may_block);
    if (may_block && !has_room(instance, &call->wanted))
        collect_everything(instance, COMPACT_IF_IT_PAYS);
    if (may_block && !has_room(instance, &call->wanted))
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
    if (!has_room(instance, &call->wanted)) {
        call->status = NO_GC_NO_MEMORY;
        return;
    }
    store_relaxed(&region->gen0_before_bytes, space_entered_bytes(instance->space, GEN0));
    store_relaxed(&region->pinned_taken_bytes, 0);
    store_relaxed(&region->large_taken_bytes, 0);
    region->small_bytes = call->wanted.small_bytes;
    region->large_bytes = call->wanted.large_bytes;
    allow_all(instance);
}

enum no_gc_status no_gc_begin(struct instance *instance, size_t small_bytes, size_t large_bytes,
                              bool may_block) {
    if (small_bytes == 0 && large_bytes == 0)
        return NO_GC_BAD_SIZE;
    if (larger(small_bytes, large_bytes) > instance->space->map.bytes)
        return NO_GC_NO_MEMORY;
    struct no_gc_call call = {
        instance, {.small_bytes = small_bytes, .large_bytes = large_bytes}, may_block, NO_GC_OK};
    instance_exclusively(instance, begin, &call);
    return call.status;
}

static void leave(struct instance *instance, enum no_gc_status early_ending) {
    store_relaxed(&instance->no_gc.is_active, false);
    instance->no_gc.early_ending = early_ending;
    if (instance->no_gc.alarm)
        instance->no_gc.alarm(instance->no_gc.alarm_argument, false);
    store_relaxed(&instance->no_gc.alarm, NULL);
    collector_suspend_budgets(instance->collector, false);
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

/* ---- The alarm: the marks are lowered to its share, and raised again when it rings. ---- */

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
        region->alarm_argument = call->wanted.alarm_argument;
        double share = (double)bytes / (double)promised_bytes;
        set_marks(call->instance, (size_t)(share * (double)region->small_bytes),
                  (size_t)(share * (double)region->large_bytes), call->wanted.alarm);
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
    region->alarm(region->alarm_argument, true);
    allow_all(instance);
    return true;
}
