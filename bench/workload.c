/* Lists the workloads and looks them up. No mutable state; any thread. */
#include "bench/workload.h"

#include "os/messages.h"

#include <stdio.h>
#include <string.h>

static const struct workload *const workloads[] = {
    &churn_workload,          &trees_workload,     &gcbench_workload,
    &cache_workload,          &large_workload,     &documents_workload,
    &splay_workload,          &owner_workload,     &pins_workload,
    &weak_workload,           &fullgc_workload,    &fullgc_graph_workload,
    &fullgc_compact_workload, &synthetic_workload, NULL,
};

const struct workload *workload_at(size_t index) {
    return workloads[index];
}

const char *workload_parameters(const char *name) {
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : "";
}

static bool accepts(const struct workload *workload, const char *parameters, harrow_error *error) {
    if (workload->check_parameters)
        return workload->check_parameters(parameters, error);
    return !*parameters || fail_with(error, "%s takes no parameters", workload->name);
}

const struct workload *workload_find(const char *name, harrow_error *error) {
    size_t length = strcspn(name, ":");
    for (size_t i = 0; workloads[i]; i++)
        if (strlen(workloads[i]->name) == length && strncmp(workloads[i]->name, name, length) == 0)
            return accepts(workloads[i], workload_parameters(name), error) ? workloads[i] : NULL;

    fail_with(error, "unknown workload '%.100s'; choose from", name);
    for (size_t i = 0; workloads[i]; i++) {
        size_t used = strlen(error->message);
        snprintf(error->message + used, sizeof error->message - used, "%s %s", i ? "," : "",
                 workloads[i]->name);
    }
    return NULL;
}

bool job_known_checksum(const struct job *job, uint64_t *checksum) {
    const struct known_checksums *known = &job->workload->checksums;
    bool is_as_one_thread = job->threads == 1 || job->workload->threading != THREADING_CHANGES_CHECKSUM;
    *checksum = (is_as_one_thread ? known->one_thread : known->two_threads)[job->size];
    return *checksum && job->scale == 1 && job->repeat == 1 && (is_as_one_thread || job->threads == 2);
}

const char *workload_size_name(enum workload_size size) {
    return size == SIZE_SMALL ? "small" : "std";
}
