/* See described.h. */
#include "numa/described.h"

#include "numa/distances.h"

#include <hwloc.h>
#include <stdlib.h>

/* hwloc's structures keep their layout within a major version. */
bool machine_is_described(void) {
    enum { MAJOR_SHIFT = 16 };
    return (getenv("HWLOC_SYNTHETIC") || getenv("HWLOC_XMLFILE")) &&
           hwloc_get_api_version() >> MAJOR_SHIFT == HWLOC_API_VERSION >> MAJOR_SHIFT;
}

static size_t cache_share_bytes(hwloc_obj_t processor) {
    size_t share_bytes = 0;
    for (hwloc_obj_t above = processor->parent; above; above = above->parent)
        if (hwloc_obj_type_is_dcache(above->type))
            share_bytes = above->attr->cache.size / (size_t)hwloc_bitmap_weight(above->complete_cpuset);
    return share_bytes;
}

/* A processor's own node may have no memory: then the search widens. */
static hwloc_obj_t nearest_node_with_memory(hwloc_topology_t topology, hwloc_obj_t processor) {
    for (hwloc_obj_t around = processor; around; around = around->parent) {
        hwloc_obj_t node = NULL;
        while ((node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node)))
            if (node->attr->numanode.local_memory > 0 && hwloc_bitmap_isset(around->nodeset, node->os_index))
                return node;
    }
    return hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, 0);
}

static bool list_processors(struct machine *machine, const struct processor_set *allowed) {
    hwloc_topology_t topology = machine->source;
    if (!machine_allocate(machine, (unsigned)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU)))
        return false;
    for (hwloc_obj_t each = NULL; (each = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, each));)
        if (machine->is_synthetic || processor_set_has(allowed, each->os_index))
            machine_add_processor(machine, each->os_index, nearest_node_with_memory(topology, each)->os_index,
                                  cache_share_bytes(each));
    return machine->processor_count > 0;
}

/* The number of nodes in the smallest part that holds both. */
static unsigned distance_between(const struct machine *machine, unsigned from, unsigned to) {
    hwloc_obj_t around = hwloc_get_numanode_obj_by_os_index(machine->source, machine->node_os_indexes[from]);
    while (!hwloc_bitmap_isset(around->nodeset, machine->node_os_indexes[to]))
        around = around->parent;
    return (unsigned)hwloc_bitmap_weight(around->nodeset);
}

bool machine_read_description(struct machine *machine, const struct processor_set *allowed) {
    /* If the description is faulty, hwloc reads this machine. It must not visit each processor for that. */
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                          HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS | HWLOC_TOPOLOGY_FLAG_NO_DISTANCES;
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return false;
    machine->source = topology;
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L1CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_flags(topology, flags); /* they only save time, and hwloc before 2.8 refuses them */
    bool is_read = hwloc_topology_load(topology) == 0;
    machine->is_synthetic = is_read && !hwloc_topology_is_thissystem(topology);
    is_read = is_read && list_processors(machine, allowed) && machine_order_nodes(machine, distance_between);
    hwloc_topology_destroy(topology);
    machine->source = NULL;
    return is_read;
}
