/* See machine.h. */
#include "tests/support/machine.h"

#include <stdio.h>

const char *machine_prepare(unsigned node_count, unsigned processors_per_node) {
    static char topology[64];
    snprintf(topology, sizeof topology, "package:%u numa:1 core:%u pu:1", node_count, processors_per_node);
    return topology;
}
