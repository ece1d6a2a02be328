/* A machine that the environment describes, as read by hwloc. Any thread may enter. */
#ifndef NUMA_DESCRIBED_H
#define NUMA_DESCRIBED_H

#include "numa/machine.h"
#include "os/threads.h"

bool machine_is_described(void);

/* Fills in a zeroed machine, but for its quota. The `allowed` processors matter only if HWLOC_THISSYSTEM says
 * that the description is of this machine. After a failure too, the machine must be released. */
bool machine_read_description(struct machine *machine, const struct processor_set *allowed);

#endif
