/* See profiler.h. */
#include "hosts/dotnet/profiler.h"

#include "hosts/dotnet/events.h"

static int generation_in_pause(const struct plan *plan) {
    return plan->kind == PLAN_FULL ? GEN2 : (int)smaller(plan->request.generation, GEN1);
}

void profiler_begin_pause(const struct plan *plan) {
    RUNTIME(profile_start, generation_in_pause(plan), plan->request.reason == REASON_INDUCED);
}

void profiler_note_survivors(const struct survivors *survivors) {
    RUNTIME(profile_survivors, survivors, survivors->place_of != NULL);
}

void profiler_end_pause(const struct plan *plan, uint64_t collection_index) {
    int reason = (int)events_reason_of(plan);
    RUNTIME(profile_finalizable, NULL);
    RUNTIME(profile_end, collection_index, generation_in_pause(plan), reason, false);
    if (plan->kind == PLAN_FINISH_MARKING && space_cycle_state(the_space()) == CYCLE_SWEEPING) {
        RUNTIME(profile_start, GEN2, plan->request.reason == REASON_INDUCED);
        profiler_note_survivors(&(struct survivors){0});
        RUNTIME(profile_end, collection_index, GEN2, reason, false);
    }
}
