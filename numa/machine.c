/* Discovers the machine with hwloc, and places threads and memory on it.
 *
 * No thread is ever moved outside the affinity mask. The nodes listed are those that are home to a usable
 * processor, so each has memory and may be named to the kernel. Any thread may enter. */
#include "numa/machine.h"

#include "numa/distances.h"
#include "os/cgroup.h"

#include <hwloc.h>
#include <limits.h>
#include <numa.h>
#include <numaif.h>
#include <stdlib.h>

enum { KERNEL_MAX_NODES = 1024 };

static bool load_topology(struct machine *machine) {
    if (hwloc_topology_init(&machine->topology) != 0)
        return false;
    /* Left to itself, hwloc visits every processor to question it, even those outside the mask. */
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                          HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS | HWLOC_TOPOLOGY_FLAG_NO_DISTANCES;
    /* Only the last level matters, and each costs every start some files to read. */
    hwloc_topology_set_type_filter(machine->topology, HWLOC_OBJ_L1CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_set_flags(machine->topology, flags) != 0 ||
        hwloc_topology_load(machine->topology) != 0)
        return false;
    machine->is_synthetic = !hwloc_topology_is_thissystem(machine->topology);
    return true;
}

/* hwloc has already applied the cpuset. Its flag for applying the affinity mask too is no use here: it does
 * nothing once two threads are bound differently, as another instance's are. This takes their union. */
static void read_usable_processors(const struct machine *machine, hwloc_cpuset_t usable) {
    hwloc_const_cpuset_t present = hwloc_topology_get_topology_cpuset(machine->topology);
    if (machine->is_synthetic || hwloc_get_cpubind(machine->topology, usable, HWLOC_CPUBIND_PROCESS) != 0)
        hwloc_bitmap_fill(usable);
    hwloc_bitmap_and(usable, usable, present);
}

static size_t cache_share_bytes(hwloc_obj_t processor) {
    size_t share_bytes = 0;
    for (hwloc_obj_t above = processor->parent; above; above = above->parent)
        if (hwloc_obj_type_is_dcache(above->type))
            share_bytes = above->attr->cache.size / (size_t)hwloc_bitmap_weight(above->complete_cpuset);
    return share_bytes;
}

/* hwloc drops a node that cannot be used, with its distances; libnuma still has them. NULL if it has none. */
static hwloc_obj_t nearest_node_by_firmware(hwloc_topology_t topology, hwloc_obj_t processor) {
    int own_os_index = numa_available() < 0 ? -1 : numa_node_of_cpu((int)processor->os_index);
    int least_distance = INT_MAX;
    hwloc_obj_t nearest = NULL, node = NULL;
    while (own_os_index >= 0 && (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node))) {
        int distance = numa_distance(own_os_index, (int)node->os_index);
        if (node->attr->numanode.local_memory > 0 && distance > 0 && distance < least_distance)
            nearest = node, least_distance = distance;
    }
    return nearest;
}

/* A processor's own node may have no memory, or be outside the cpuset: then the search widens. */
static hwloc_obj_t nearest_node_by_topology(hwloc_topology_t topology, hwloc_obj_t processor) {
    for (hwloc_obj_t around = processor; around; around = around->parent) {
        hwloc_obj_t node = NULL;
        while ((node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node)))
            if (node->attr->numanode.local_memory > 0 && hwloc_bitmap_isset(around->nodeset, node->os_index))
                return node;
    }
    return hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, 0);
}

static hwloc_obj_t nearest_node_with_memory(const struct machine *machine, hwloc_obj_t processor) {
    hwloc_obj_t node = nearest_node_by_topology(machine->topology, processor);
    if (machine->is_synthetic || hwloc_bitmap_isset(node->cpuset, processor->os_index))
        return node;
    hwloc_obj_t nearest = nearest_node_by_firmware(machine->topology, processor);
    return nearest ? nearest : node;
}

static unsigned find_or_add_node(struct machine *machine, unsigned os_index) {
    for (unsigned node = 0; node < machine->node_count; node++)
        if (machine->node_os_indexes[node] == os_index)
            return node;
    machine->node_os_indexes[machine->node_count] = os_index;
    return machine->node_count++;
}

static bool list_processors(struct machine *machine, hwloc_const_cpuset_t usable) {
    hwloc_topology_t topology = machine->topology;
    int count = hwloc_bitmap_weight(usable);
    if (count < 1)
        return false;
    machine->processors = calloc((size_t)count, sizeof *machine->processors);
    machine->node_os_indexes = calloc((size_t)count, sizeof *machine->node_os_indexes);
    if (!machine->processors || !machine->node_os_indexes)
        return false;

    hwloc_obj_t processor = NULL;
    while ((processor = hwloc_get_next_obj_inside_cpuset_by_type(topology, usable, HWLOC_OBJ_PU, processor)))
        machine->processors[machine->processor_count++] = (struct processor){
            .os_index = processor->os_index,
            .node = find_or_add_node(machine, nearest_node_with_memory(machine, processor)->os_index),
            .cache_bytes = cache_share_bytes(processor),
        };
    return machine->processor_count > 0;
}

static bool describe_topology(struct machine *machine) {
    hwloc_cpuset_t usable = hwloc_bitmap_alloc();
    if (!usable)
        return false;
    read_usable_processors(machine, usable);
    bool described = list_processors(machine, usable);
    hwloc_bitmap_free(usable);
    return described;
}

/* The firmware's figure. A machine that is only described has none, so there it is the number of nodes in the
 * smallest part that holds both. */
static unsigned distance_between(const struct machine *machine, unsigned from, unsigned to) {
    unsigned first = machine->node_os_indexes[from], second = machine->node_os_indexes[to];
    if (!machine->is_synthetic)
        return numa_available() < 0 ? 0 : (unsigned)numa_distance((int)first, (int)second);
    hwloc_obj_t around = hwloc_get_numanode_obj_by_os_index(machine->topology, first);
    while (!hwloc_bitmap_isset(around->nodeset, second))
        around = around->parent;
    return (unsigned)hwloc_bitmap_weight(around->nodeset);
}

bool machine_discover(struct machine *machine) {
    *machine = (struct machine){0};
    if (!load_topology(machine) || !describe_topology(machine) ||
        !machine_order_nodes(machine, distance_between)) {
        machine_release(machine);
        return false;
    }
    if (!machine->is_synthetic)
        machine->quota_processors = cgroup_read_quota_processors("");
    return true;
}

void machine_release(struct machine *machine) {
    if (machine->topology)
        hwloc_topology_destroy(machine->topology);
    free(machine->processors);
    free(machine->node_os_indexes);
    free(machine->nearest_nodes);
    *machine = (struct machine){0};
}

bool machine_bind_this_thread(const struct machine *machine, unsigned processor) {
    if (machine->is_synthetic)
        return false;
    hwloc_obj_t target =
        hwloc_get_pu_obj_by_os_index(machine->topology, machine->processors[processor].os_index);
    return hwloc_set_cpubind(machine->topology, target->cpuset, HWLOC_CPUBIND_THREAD) == 0;
}

bool machine_bind_this_thread_to_node(const struct machine *machine, unsigned node) {
    hwloc_cpuset_t targets = machine->is_synthetic ? NULL : hwloc_bitmap_alloc();
    if (!targets)
        return false;
    bool is_listed = true;
    for (unsigned i = 0; is_listed && i < machine->processor_count; i++)
        if (machine->processors[i].node == node)
            is_listed = hwloc_bitmap_set(targets, machine->processors[i].os_index) == 0;
    bool is_bound = is_listed && hwloc_set_cpubind(machine->topology, targets, HWLOC_CPUBIND_THREAD) == 0;
    hwloc_bitmap_free(targets);
    return is_bound;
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
