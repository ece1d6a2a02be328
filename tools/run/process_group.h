/* What /proc says of a group of processes while they run. No state; any thread. */
#ifndef TOOLS_RUN_PROCESS_GROUP_H
#define TOOLS_RUN_PROCESS_GROUP_H

#include <sys/types.h>

/* Sums over the processes that have not ended. */
struct group_usage {
    unsigned process_count;
    double cpu_s; /* with the children that they waited for */
    double max_rss_mib;
};

struct group_usage process_group_usage(pid_t group);

#endif
