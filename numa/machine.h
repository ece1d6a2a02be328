/* The processors and memory nodes that this process may use.
 *
 * Processors and nodes are named by their index here, not by the system's numbers. A machine does not change
 * after discovery, so any thread may use it. */
#ifndef NUMA_MACHINE_H
#define NUMA_MACHINE_H

#include <stdbool.h>
#include <stddef.h>

struct processor {
    unsigned os_index;
    unsigned node;      /* the nearest node that has usable memory */
    size_t cache_bytes; /* its share of the last-level cache; 0 if unknown */
};

struct machine {
    unsigned processor_count;     /* at least 1: those in the affinity mask and the cpuset */
    struct processor *processors; /* neighbours in the topology are neighbours here */
    unsigned quota_processors;    /* a cgroup's CPU quota, rounded up; 0 if there is none */
    unsigned node_count;          /* at least 1 */
    unsigned *node_os_indexes;
    unsigned *nearest_nodes; /* a row for each node: itself, and then the others by their distance */
    bool is_synthetic;       /* described by the environment: binding and placement do nothing */
    void *source;            /* what it is being read from, during discovery */
};

/* An outline will do for one nursery: all processors may be given one node, in the system's order, and only
 * the first one's cache is sure to be known. */
enum machine_detail { MACHINE_OUTLINE, MACHINE_WHOLE };

bool machine_discover(struct machine *machine, enum machine_detail detail);
void machine_release(struct machine *machine);

/* These are requests: where the system refuses, the caller carries on unplaced. */
bool machine_bind_this_thread(const struct machine *machine, unsigned processor);
/* To all the usable processors whose `node` is that one. */
bool machine_bind_this_thread_to_node(const struct machine *machine, unsigned node);
bool machine_prefer_node(const struct machine *machine, void *start, size_t bytes, unsigned node);

#endif
