/* See blocking.h. */
#include "core/collect/blocking.h"

#include "core/collect/cycle.h"
#include "core/collect/full.h"
#include "core/collect/pause.h"
#include "core/collect/tenure.h"
#include "core/collect/young.h"
#include "core/heap/large.h"
#include "core/heap/pool.h"

/* Asked before the threads resume, since they could take the room and make it seem that there was none. */
static bool has_room_for(struct collector *collector, size_t bytes) {
    if (bytes >= collector->large_object_bytes)
        return large_has_room(&collector->space, bytes);
    for (unsigned i = 0; i < collector->heap_count; i++)
        if (heap_has_gap(&collector->space, &collector->heaps[i], bytes))
            return true;
    return pool_available_regions(&collector->space, FOR_PROGRAM) > 0;
}

enum outcome collect_blocking(struct collector *collector, const struct request *request) {
    struct collection_record record = {0};
    if (!pause_begin(collector, request, &record))
        return OUTCOME_SKIPPED;
    const struct collection_record *ended_cycle = NULL;
    if (collector->cycle && request->generation == GEN2)
        ended_cycle = cycle_cut_short(collector->cycle);
    if (collector->cycle)
        cycle_stop_watching_if_idle(collector->cycle);
    bool tenures = request->may_tenure && tenure_is_possible(collector);
    if (tenures)
        tenure_gen1(collector);
    if (request->generation == GEN2)
        collect_full(collector);
    else
        collect_young(collector, tenures ? GEN0 : request->generation, NULL, 0);
    bool has_room = !request->wanted_bytes || has_room_for(collector, request->wanted_bytes);
    pause_close(collector);
    record_complete(collector, &record);
    pause_resume(collector);
    if (ended_cycle)
        record_publish(collector, ended_cycle);
    record_publish(collector, &record);
    return has_room ? OUTCOME_COLLECTED : OUTCOME_NO_ROOM;
}
