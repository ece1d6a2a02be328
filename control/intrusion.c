/* See intrusion.h. */
#include "control/intrusion.h"

enum { PATIENCE_S = 8 };

static bool may_try_again(uint64_t started_ns, harrow_error *error) {
    return seconds_since(started_ns) < PATIENCE_S ||
           fail_with(error,
                     "a thread has reached no safepoint in %d s; it may be waiting outside a blocking region",
                     PATIENCE_S);
}

bool intrusion_collect(struct instance *instance, struct request request, harrow_error *error) {
    if (instance->no_gc.is_active)
        return fail_with(error, "the program is in a no-GC region");
    request.may_give_up = true;
    /* One in the background is also skipped if it is under way already. */
    for (uint64_t started_ns = now_ns();
         instance_collect_locked(instance, request) == OUTCOME_SKIPPED &&
         !(request.may_be_background && cycle_is_collecting(space_cycle_state(instance->space)));)
        if (!may_try_again(started_ns, error))
            return false;
    return true;
}
