/* Orders a machine's nodes by their distances, for both kinds of machine. No state. */
#ifndef NUMA_DISTANCES_H
#define NUMA_DISTANCES_H

#include "numa/machine.h"

/* In any unit. */
typedef unsigned node_distance(const struct machine *machine, unsigned from, unsigned to);

/* Fills in `nearest_nodes`. Returns false if there is no memory. */
bool machine_order_nodes(struct machine *machine, node_distance *distance);

#endif
