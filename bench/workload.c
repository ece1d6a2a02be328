/* Lists the workloads and looks them up. No mutable state; any thread. */
#include "bench/workload.h"

#include "bench/error.h"

#include <stdio.h>
#include <string.h>

static const struct workload *const workloads[] = {
    &churn_workload, &trees_workload,  &gcbench_workload,      &cache_workload,
    &large_workload, &fullgc_workload, &fullgc_graph_workload, NULL,
};

const struct workload *workload_at(size_t index) {
    return workloads[index];
}

const struct workload *workload_find(const char *name, harrow_error *error) {
    for (size_t i = 0; workloads[i]; i++)
        if (strcmp(workloads[i]->name, name) == 0)
            return workloads[i];

    fail_with(error, "unknown workload '%.100s'; choose from", name);
    for (size_t i = 0; workloads[i]; i++) {
        size_t used = strlen(error->message);
        snprintf(error->message + used, sizeof error->message - used, "%s %s", i ? "," : "",
                 workloads[i]->name);
    }
    return NULL;
}

bool workload_known_checksum(const struct workload *workload, enum workload_size size, unsigned threads,
                             uint64_t *checksum) {
    if (threads == 1 || workload->threading != THREADING_CHANGES_CHECKSUM)
        *checksum = workload->checksums.one_thread[size];
    else if (threads == 2)
        *checksum = workload->checksums.two_threads[size];
    else
        return false;
    return true;
}

const char *workload_size_name(enum workload_size size) {
    return size == SIZE_SMALL ? "small" : "std";
}
