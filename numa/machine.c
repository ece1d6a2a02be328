/* Discovers the machine, and places threads and memory on it.
 *
 * No thread is ever moved outside the affinity mask. The nodes listed are those that are home to a usable
 * processor, so each has memory and may be named to the kernel. Any thread may enter. */
#include "numa/machine.h"

#include "numa/described.h"
#include "numa/layout.h"
#include "os/cgroup.h"

#include <limits.h>
#include <numaif.h>
#include <stdlib.h>

enum { KERNEL_MAX_NODES = 1024 };

/* hwloc could read the real machine too, but takes milliseconds to load its plug-ins and visit every file. */
bool machine_discover(struct machine *machine, enum machine_detail detail) {
    struct processor_set allowed;
    process_read_processors(&allowed);
    *machine = (struct machine){0};
    if (!(machine_is_described() ? machine_read_description(machine, &allowed)
                                 : machine_read_layout(machine, "", &allowed, detail))) {
        machine_release(machine);
        return false;
    }
    if (!machine->is_synthetic)
        machine->quota_processors = cgroup_read_quota_processors("");
    return true;
}

void machine_release(struct machine *machine) {
    free(machine->processors);
    free(machine->node_os_indexes);
    free(machine->nearest_nodes);
    *machine = (struct machine){0};
}

bool machine_bind_this_thread(const struct machine *machine, unsigned processor) {
    struct processor_set target = {0};
    processor_set_add(&target, machine->processors[processor].os_index);
    return !machine->is_synthetic && thread_bind(&target);
}

bool machine_bind_this_thread_to_node(const struct machine *machine, unsigned node) {
    struct processor_set targets = {0};
    for (unsigned i = 0; i < machine->processor_count; i++)
        if (machine->processors[i].node == node)
            processor_set_add(&targets, machine->processors[i].os_index);
    return !machine->is_synthetic && thread_bind(&targets);
}

/* Preferred, not bound: a full node then spills to its neighbours instead of having the process killed. */
bool machine_prefer_node(const struct machine *machine, void *start, size_t bytes, unsigned node) {
    unsigned os_index = machine->node_os_indexes[node];
    if (machine->is_synthetic || os_index >= KERNEL_MAX_NODES)
        return false;
    unsigned long mask[KERNEL_MAX_NODES / ULONG_WIDTH] = {0};
    mask[os_index / ULONG_WIDTH] = 1UL << os_index % ULONG_WIDTH;
    /* The kernel reads one bit fewer than it is told. */
    return mbind(start, bytes, MPOL_PREFERRED, mask, KERNEL_MAX_NODES + 1, 0) == 0;
}
