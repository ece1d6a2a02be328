/* Operations that steer or inspect the whole heap. Any actor may enter, at the pace that the table of
 * operations gives: the checks of no-GC regions, notices, pressure and exhaustion count on being alone. */
#ifndef TOOLS_STRESS_STEERING_H
#define TOOLS_STRESS_STEERING_H

#include "tools/stress/actor.h"

/* The collection callback; its data is the run. */
harrow_collection_callback steering_note_collection;

/* Operations. */
void steering_collect_young(struct actor *actor);
void steering_collect_old(struct actor *actor);
void steering_start_cycle(struct actor *actor);
void steering_compact_large(struct actor *actor);
void steering_await_notices(struct actor *actor);
void steering_add_pressure(struct actor *actor);
void steering_forbid_collection(struct actor *actor);
void steering_walk_heap(struct actor *actor);
void steering_take_histogram(struct actor *actor);
void steering_exhaust_memory(struct actor *actor);
void steering_read_stats(struct actor *actor);

#endif
