/* GC.Collect, latency modes, no-GC regions and notifications. Managed threads enter. */
#include "core/collect/locking.h"
#include "core/collect/steering.h"
#include "hosts/dotnet/plugin.h"
#include "instance/retune.h"

enum collection_mode { MODE_NON_BLOCKING = 1, MODE_OPTIMIZED = 4, MODE_COMPACTING = 8, MODE_AGGRESSIVE = 16 };
enum { LATENCY_NO_GC_REGION = 4 };
enum { LARGE_COMPACTION_DEFAULT = 1, LARGE_COMPACTION_ONCE = 2 };

/* ---- The latency mode ---- */

static int latency_mode(void *self) {
    return load_relaxed(&plugin.instance.no_gc.is_active)
               ? LATENCY_NO_GC_REGION
               : (int)collector_tuning(the_collector()).latency_mode;
}

/* The only refusal that the runtime can report is that of a no-GC region. */
static int set_latency_mode(void *self, int mode) {
    retune_latency_mode(&plugin.instance, (enum latency_mode)mode);
    return load_relaxed(&plugin.instance.no_gc.is_active);
}

/* ---- Collecting on request ---- */

static hresult collect(void *self, int generation, bool memory_is_low, int mode) {
    struct request request = {.generation =
                                  generation < 0 || generation > GEN2 ? GEN2 : (enum generation)generation,
                              .reason = REASON_INDUCED};
    if (mode & (MODE_COMPACTING | MODE_AGGRESSIVE))
        request.compaction = mode & MODE_AGGRESSIVE ? COMPACT_ALL : COMPACT_SMALL;
    request.may_be_background = (mode & MODE_NON_BLOCKING) && request.compaction == COMPACT_IF_IT_PAYS;
    request.only_if_productive = mode & MODE_OPTIMIZED;
    instance_collect(&plugin.instance, request);
    return HRESULT_OK;
}

static int large_compaction_mode(void *self) {
    return collector_wants_large_compaction(the_collector()) ? LARGE_COMPACTION_ONCE
                                                             : LARGE_COMPACTION_DEFAULT;
}

static void set_large_compaction_mode(void *self, int mode) {
    collector_want_large_compaction(the_collector(), mode == LARGE_COMPACTION_ONCE);
}

/* ---- No-GC regions. Each call has status numbers of its own, of which 0 is success. ---- */

static int start_no_gc_region(void *self, uint64_t bytes, bool knows_large, uint64_t large_bytes,
                              bool must_not_collect) {
    static const int statuses[] = {[NO_GC_NO_MEMORY] = 1, [NO_GC_BAD_SIZE] = 2, [NO_GC_ALREADY_STARTED] = 3};
    enum no_gc_status status = no_gc_begin(&plugin.instance, knows_large ? bytes - large_bytes : bytes,
                                           knows_large ? large_bytes : bytes, !must_not_collect);
    if (status == NO_GC_ALREADY_STARTED)
        no_gc_end(&plugin.instance); /* as .NET's collector does */
    return statuses[status];
}

static int end_no_gc_region(void *self) {
    static const int statuses[] = {[NO_GC_NOT_STARTED] = 1, [NO_GC_COLLECTED] = 2, [NO_GC_OVERRUN] = 3};
    return statuses[no_gc_end(&plugin.instance)];
}

static int enable_no_gc_callback(void *self, struct finalizer_work *work, uint64_t threshold_bytes) {
    static const int statuses[] = {
        [NO_GC_NOT_STARTED] = 1, [NO_GC_BAD_SIZE] = 2, [NO_GC_ALREADY_STARTED] = 3};
    return statuses[no_gc_set_alarm(&plugin.instance, threshold_bytes, finalization_schedule_work, work)];
}

/* ---- Notifications ---- */

/* Large objects count against gen2's budget, so the earlier of the two thresholds serves. */
static bool register_for_notices(void *self, uint32_t gen2_percent, uint32_t large_percent) {
    return notices_register(&plugin.instance.notices, (unsigned)larger(gen2_percent, large_percent));
}

static bool cancel_notices(void *self) {
    notices_cancel(&plugin.instance.notices);
    return true;
}

static int wait_for_approach(void *self, int timeout_ms) {
    return (int)notices_wait(&plugin.instance.notices, collector_host(the_collector()), NOTICE_APPROACH,
                             timeout_ms);
}

static int wait_for_completion(void *self, int timeout_ms) {
    return (int)notices_wait(&plugin.instance.notices, collector_host(the_collector()), NOTICE_COMPLETION,
                             timeout_ms);
}

/* ---- Background collection, as the runtime's own parts ask about it ---- */

static bool background_is_in_progress(void *self) {
    return cycle_is_collecting(space_cycle_state(the_space()));
}

static bool background_is_enabled(void *self) {
    return plugin.instance.fixed.concurrent && latency_mode(self) != LATENCY_BATCH;
}

/* The next cycle may begin at once, and is not waited for. */
static bool is_over(uint64_t ended_count) {
    return !background_is_in_progress(NULL) || instance_background_count(&plugin.instance) != ended_count;
}

/* A no-GC region keeps a cycle from ending, and may itself be waiting for this thread. */
static void poll_background(void *unused) {
    uint64_t ended_count = instance_background_count(&plugin.instance);
    collector_lock(the_collector());
    if (!is_over(ended_count))
        no_gc_interrupt(&plugin.instance, true);
    collector_unlock(the_collector());
    while (!is_over(ended_count))
        sleep_ns(NS_PER_MS);
}

static void wait_for_background(void *self) {
    collector_host(the_collector())->while_blocked(NULL, poll_background, NULL);
}

/* The runtime calls this only for a profiler that attaches, and refuses the profiler if the time runs out.
 * Each pause of a cycle is a whole collection to a profiler, so it has nothing to wait for. */
static hresult wait_for_background_within(void *self, int timeout_ms) {
    return HRESULT_OK;
}

void fill_control_methods(struct heap_methods *methods) {
    methods->collect = collect;
    methods->latency_mode = latency_mode;
    methods->set_latency_mode = set_latency_mode;
    methods->large_compaction_mode = large_compaction_mode;
    methods->set_large_compaction_mode = set_large_compaction_mode;
    methods->start_no_gc_region = start_no_gc_region;
    methods->end_no_gc_region = end_no_gc_region;
    methods->enable_no_gc_callback = enable_no_gc_callback;
    methods->register_for_notices = register_for_notices;
    methods->cancel_notices = cancel_notices;
    methods->wait_for_approach = wait_for_approach;
    methods->wait_for_completion = wait_for_completion;
    methods->background_is_in_progress = background_is_in_progress;
    methods->background_is_enabled = background_is_enabled;
    methods->wait_for_background_within = wait_for_background_within;
    methods->wait_for_background = wait_for_background;
}
