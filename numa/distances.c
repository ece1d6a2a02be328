/* See distances.h. */
#include "numa/distances.h"

#include <stdlib.h>

bool machine_allocate(struct machine *machine, unsigned processor_count) {
    return processor_count && (machine->processors = calloc(processor_count, sizeof *machine->processors)) &&
           (machine->node_os_indexes = calloc(processor_count, sizeof *machine->node_os_indexes));
}

void machine_add_processor(struct machine *machine, unsigned os_index, unsigned node_os_index,
                           size_t cache_bytes) {
    unsigned node = 0;
    while (node < machine->node_count && machine->node_os_indexes[node] != node_os_index)
        node++;
    machine->node_count += node == machine->node_count;
    machine->node_os_indexes[node] = node_os_index;
    machine->processors[machine->processor_count++] = (struct processor){os_index, node, cache_bytes};
}

/* Nodes that are equally far follow in turn from home, so that not all prefer the same one. */
bool machine_order_nodes(struct machine *machine, node_distance *distance) {
    size_t count = machine->node_count;
    if (!(machine->nearest_nodes = calloc(count * count, sizeof *machine->nearest_nodes)))
        return false;
    for (unsigned home = 0; home < count; home++) {
        unsigned *row = machine->nearest_nodes + home * count;
        for (unsigned i = 0; i < count; i++) {
            unsigned node = (unsigned)((home + i) % count), at = i;
            for (; at > 1 && distance(machine, home, row[at - 1]) > distance(machine, home, node); at--)
                row[at] = row[at - 1];
            row[at] = node;
        }
    }
    return true;
}
