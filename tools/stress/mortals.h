/* Mortals: finalizable objects, each followed from its birth until its long weak handle is cleared. They are
 * apart from the graph and from each other. The owning actor and the finalizer thread enter. */
#ifndef TOOLS_STRESS_MORTALS_H
#define TOOLS_STRESS_MORTALS_H

#include "tools/stress/shadow.h"

enum { MORTAL_COUNT = 64 };

enum fate {
    FATE_FINALIZED,
    FATE_SUPPRESSED,
    FATE_UNSUPPRESSED,
    FATE_REGISTERED_TWICE,
    FATE_REGISTERED_BY_FINALIZER,
    FATE_DISPOSED,
    FATE_RESURRECTED,
    FATE_CRITICAL_PARTNER,
    FATE_COUNT,
};

enum stage { STAGE_UNBORN, STAGE_HELD, STAGE_DISPOSING, STAGE_RELEASED, STAGE_RESURRECTED };

/* The fields that are not atomic are set before the birth. */
struct mortal {
    enum fate fate;
    uint64_t id;
    harrow_handle *strong, *short_weak, *long_weak;
    harrow_handle *dependent; /* keyed by the object, and all that keeps its heirloom */
    _Atomic enum stage stage;
    _Atomic int runs_owed, runs, critical_runs_owed;
};

bool mortals_define_types(struct stress *stress, harrow_error *error);

/* Lets go of the actor's mortals. */
void mortals_finish(struct actor *actor);
/* Once the actor has ended: checks the mortals that are gone, and counts the others. */
unsigned mortals_count_survivors(struct actor *actor);

/* Operations. */
void mortals_advance(struct actor *actor);
void mortals_await_finalizers(struct actor *actor);

#endif
