/* numa/machine.h on the simulated machine. Threads and memory are placed as asked. */
#include "numa/machine.h"

#include "numa/distances.h"
#include "os/sim/simulation.h"

#include <stdlib.h>

enum { CACHE_BYTES_PER_PROCESSOR = 16 << 20 };

/* The first node's processors come first, and so on. */
static unsigned first_processor_of(const struct machine *machine, unsigned node) {
    return node * machine->processor_count / machine->node_count;
}

static unsigned hops_between(const struct machine *machine, unsigned from, unsigned to) {
    (void)machine;
    return simulation_hops(from, to);
}

bool machine_discover(struct machine *machine, enum machine_detail detail) {
    (void)detail;
    const struct simulation_spec *spec = simulation_spec();
    *machine = (struct machine){.processor_count = spec->processor_count,
                                .processors = calloc(spec->processor_count, sizeof *machine->processors),
                                .quota_processors = spec->quota_processors,
                                .node_count = spec->node_count,
                                .node_os_indexes = calloc(spec->node_count, sizeof(unsigned))};
    if (!machine->processors || !machine->node_os_indexes || !machine_order_nodes(machine, hops_between)) {
        machine_release(machine);
        return false;
    }
    for (unsigned node = 0; node < machine->node_count; node++) {
        machine->node_os_indexes[node] = node;
        for (unsigned i = first_processor_of(machine, node); i < first_processor_of(machine, node + 1); i++)
            machine->processors[i] = (struct processor){i, node, CACHE_BYTES_PER_PROCESSOR};
    }
    return true;
}

void machine_release(struct machine *machine) {
    free(machine->processors);
    free(machine->node_os_indexes);
    free(machine->nearest_nodes);
    *machine = (struct machine){0};
}

bool machine_bind_this_thread(const struct machine *machine, unsigned processor) {
    simulation_bind(machine->processors[processor].os_index, 1);
    return true;
}

bool machine_bind_this_thread_to_node(const struct machine *machine, unsigned node) {
    unsigned first = first_processor_of(machine, node);
    simulation_bind(first, first_processor_of(machine, node + 1) - first);
    return true;
}

bool machine_prefer_node(const struct machine *machine, void *start, size_t bytes, unsigned node) {
    (void)machine;
    simulation_place_on_node(start, bytes, node);
    return true;
}
