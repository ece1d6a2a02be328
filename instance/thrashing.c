/* See thrashing.h. */
#include "instance/thrashing.h"

#include "core/collect/stalls.h"
#include "core/collect/steering.h"
#include "instance/instance.h"
#include "instance/stats.h"
#include "os/messages.h"

enum { WARNING_PERCENT = 66 };

void thrashing_note_collection(struct instance *instance, const struct collection_record *record) {
    struct thrashing *thrashing = &instance->thrashing;
    struct collector *collector = instance->collector;
    size_t limit_bytes =
        instance_limit_bytes(instance) ? instance_limit_bytes(instance) : instance->space->map.bytes;
    double free_share =
        (double)(room_bytes(instance->space) + record->after.free_bytes[AREA_GEN2]) / (double)limit_bytes;
    /* A collection leaves it to the threads to find the gaps, which takes long if there are few. */
    thrashing->swept_ns += exchange_ordered(&thrashing->searched_ns, 0);
    if (free_share >= almost_nothing_share)
        store_relaxed(&thrashing->must_refuse, false);
    else if (record->reason == REASON_INDUCED || record->reason == REASON_STRESS)
        return;
    unsigned percent = overhead_percent(&thrashing->window, free_share, now_ns(),
                                        collector_paused_ns(collector) + collector_throttle_ns(collector) +
                                            thrashing->swept_ns),
             limit_percent = collector_tuning(collector).overhead_limit_percent;
    bool is_past_limit = limit_percent && percent > limit_percent;
    if (is_past_limit)
        store_relaxed(&thrashing->must_refuse, true);
    if ((percent >= WARNING_PERCENT || is_past_limit) && !thrashing->has_warned) {
        thrashing->has_warned = true;
        report_warning("collections take %u%% of the time and free almost nothing: %zu bytes are live, and "
                       "the limit is %zu bytes; "
                       "raise the limit, or set OverheadLimit to fail instead",
                       percent, old_bytes(&record->after) + record->after.object_bytes[AREA_GEN1],
                       limit_bytes);
    }
}
