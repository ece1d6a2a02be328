/* Lists a machine's processors and orders its nodes by their distances, for every kind of machine. No state.
 */
#ifndef NUMA_DISTANCES_H
#define NUMA_DISTANCES_H

#include "numa/machine.h"

/* The first makes room for so many, and returns false if there is no memory or none is asked for. The second
 * also lists the processor's node, if that is new. */
bool machine_allocate(struct machine *machine, unsigned processor_count);
void machine_add_processor(struct machine *machine, unsigned os_index, unsigned node_os_index,
                           size_t cache_bytes);

/* In any unit. */
typedef unsigned node_distance(const struct machine *machine, unsigned from, unsigned to);

/* Fills in `nearest_nodes`. Returns false if there is no memory. */
bool machine_order_nodes(struct machine *machine, node_distance *distance);

#endif
