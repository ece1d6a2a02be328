/* Tells the runtime what a pause does to objects, for profilers and heap dumps. It asks for more through
 * walks.c, if anybody listens.
 *
 * A profiler takes every object of the collected generations for dead unless it is shown as a survivor. So to
 * it each pause is a blocking collection of what that pause may free or move, and a cycle's gen2 is one more,
 * in the pause that ends the marking. For the leader, in a pause. */
#ifndef HOSTS_DOTNET_PROFILER_H
#define HOSTS_DOTNET_PROFILER_H

#include "hosts/dotnet/plugin.h"

void profiler_begin_pause(const struct plan *plan);
void profiler_note_survivors(const struct survivors *survivors);

/* A heap dump is taken in here. */
void profiler_end_pause(const struct plan *plan, uint64_t collection_index);

#endif
