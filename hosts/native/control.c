/* Translates the calls that steer the collector. */
#include "control/patch.h"
#include "core/collect/steering.h"
#include "hosts/native/config.h"
#include "hosts/native/native.h"
#include "instance/retune.h"

_Static_assert((int)HARROW_NO_GC_BAD_SIZE == NO_GC_BAD_SIZE &&
                   (int)HARROW_NO_GC_NO_MEMORY == NO_GC_NO_MEMORY &&
                   (int)HARROW_NO_GC_ALREADY_STARTED == NO_GC_ALREADY_STARTED &&
                   (int)HARROW_NO_GC_NOT_STARTED == NO_GC_NOT_STARTED &&
                   (int)HARROW_NO_GC_OVERRUN == NO_GC_OVERRUN &&
                   (int)HARROW_NO_GC_COLLECTED == NO_GC_COLLECTED,
               "the public statuses are the instance's");

bool harrow_collect(harrow_thread *thread, int generation, unsigned flags) {
    const unsigned known_flags = HARROW_COLLECT_OPTIMIZED | HARROW_COLLECT_COMPACTING |
                                 HARROW_COLLECT_AGGRESSIVE | HARROW_COLLECT_NON_BLOCKING;
    bool is_aggressive = flags & HARROW_COLLECT_AGGRESSIVE;
    if (generation < 0 || (flags & ~known_flags))
        return fail_with(NULL, "harrow_collect: the generation is negative, or a flag is unknown");
    if (is_aggressive &&
        (generation < GEN2 || (flags & (HARROW_COLLECT_OPTIMIZED | HARROW_COLLECT_NON_BLOCKING))))
        return fail_with(NULL, "an aggressive collection must be a forced, blocking one of gen2");
    struct request request = {.generation = (enum generation)smaller((size_t)generation, GEN2),
                              .reason = REASON_INDUCED};
    if (flags & (HARROW_COLLECT_COMPACTING | HARROW_COLLECT_AGGRESSIVE))
        request.compaction = is_aggressive ? COMPACT_ALL : COMPACT_SMALL;
    request.may_be_background =
        (flags & HARROW_COLLECT_NON_BLOCKING) && request.compaction == COMPACT_IF_IT_PAYS;
    request.only_if_productive = flags & HARROW_COLLECT_OPTIMIZED;
    instance_collect(&thread->heap->instance, request);
    native_run_releases(thread->heap);
    return true;
}

void harrow_compact_large_once(harrow_heap *heap) {
    collector_want_large_compaction(collector_of(heap), true);
}

bool harrow_large_compaction_is_pending(const harrow_heap *heap) {
    return collector_wants_large_compaction(heap->instance.collector);
}

bool harrow_add_memory_pressure(harrow_thread *thread, size_t bytes) {
    if (bytes == 0)
        return fail_with(NULL, "memory pressure must be more than 0 bytes");
    pressure_add(&thread->heap->instance, bytes);
    return true;
}

void harrow_remove_memory_pressure(harrow_heap *heap, size_t bytes) {
    pressure_remove(&heap->instance, bytes);
}

harrow_latency_mode harrow_get_latency_mode(const harrow_heap *heap) {
    if (load_relaxed(&heap->instance.no_gc.is_active))
        return HARROW_LATENCY_NO_GC_REGION;
    return (harrow_latency_mode)collector_tuning(heap->instance.collector).latency_mode;
}

bool harrow_set_latency_mode(harrow_heap *heap, harrow_latency_mode mode) {
    if ((unsigned)mode > LATENCY_SUSTAINED_LOW)
        return fail_with(NULL, "%d is not a latency mode that can be set", (int)mode);
    return retune_latency_mode(&heap->instance, (enum latency_mode)mode) ||
           fail_with(NULL, "the latency mode cannot change in a no-GC region, nor to SustainedLowLatency "
                           "without Concurrent");
}

static harrow_no_gc_status explained(enum no_gc_status status) {
    static const char *const reasons[] = {[NO_GC_BAD_SIZE] = "needs more than 0 bytes",
                                          [NO_GC_NO_MEMORY] = "does not fit under the limit",
                                          [NO_GC_ALREADY_STARTED] = "was not begun, since one is under way",
                                          [NO_GC_NOT_STARTED] = "was never begun",
                                          [NO_GC_OVERRUN] =
                                              "ended early, since more was allocated than it promised",
                                          [NO_GC_COLLECTED] = "was ended early by an explicit collection"};
    if (status != NO_GC_OK)
        fail_with(NULL, "the no-GC region %s", reasons[status]);
    return (harrow_no_gc_status)status;
}

harrow_no_gc_status harrow_begin_no_gc_region(harrow_thread *thread, size_t bytes) {
    return explained(no_gc_begin(&thread->heap->instance, bytes, bytes, true));
}

harrow_no_gc_status harrow_end_no_gc_region(harrow_thread *thread) {
    return explained(no_gc_end(&thread->heap->instance));
}

/* ---- Notices ---- */

bool harrow_register_full_gc_notices(harrow_heap *heap, unsigned percent_left) {
    return notices_register(&heap->instance.notices, percent_left) ||
           fail_with(NULL, "percent_left must be from 1 to 99");
}

void harrow_cancel_full_gc_notices(harrow_heap *heap) {
    notices_cancel(&heap->instance.notices);
}

static harrow_notice wait_for(harrow_heap *heap, enum notice notice, int timeout_ms) {
    static const harrow_notice results[] = {[NOTICE_ARRIVED] = HARROW_NOTICE_ARRIVED,
                                            [NOTICE_CANCELED] = HARROW_NOTICE_CANCELED,
                                            [NOTICE_TIMEOUT] = HARROW_NOTICE_TIMEOUT,
                                            [NOTICE_NOT_REGISTERED] = HARROW_NOTICE_NOT_REGISTERED};
    return results[notices_wait(&heap->instance.notices, collector_host(collector_of(heap)), notice,
                                timeout_ms)];
}

harrow_notice harrow_wait_for_full_gc_approach(harrow_heap *heap, int timeout_ms) {
    return wait_for(heap, NOTICE_APPROACH, timeout_ms);
}

harrow_notice harrow_wait_for_full_gc_completion(harrow_heap *heap, int timeout_ms) {
    return wait_for(heap, NOTICE_COMPLETION, timeout_ms);
}

bool harrow_reconfigure(harrow_heap *heap, const harrow_config *config, harrow_error *error) {
    struct settings wanted;
    harrow_error cause;
    bool is_made =
        native_config_gather(config, &wanted, &cause) && control_apply(&heap->instance, &wanted, &cause);
    settings_release(&wanted);
    return is_made || fail_with(error, "%s", cause.message);
}
