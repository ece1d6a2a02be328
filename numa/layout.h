/* The real machine, as the kernel shows it in /sys. Any thread may enter. */
#ifndef NUMA_LAYOUT_H
#define NUMA_LAYOUT_H

#include "numa/machine.h"
#include "os/threads.h"

/* Fills in a zeroed machine, but for its quota. `root` is "" outside tests. What cannot be read counts as one
 * node, with caches of unknown size. After a failure too, the machine must be released. */
bool machine_read_layout(struct machine *machine, const char *root, const struct processor_set *allowed,
                         enum machine_detail detail);

#endif
