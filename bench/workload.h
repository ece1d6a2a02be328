/* The catalogue of workloads. It is constant, so any thread may read it. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "bench/request.h"

#include <harrow/object.h>

struct worker;

/* What a correct run gives at each size, on one thread and on two; 0 where none is known. */
struct known_checksums {
    uint64_t one_thread[SIZE_COUNT];
    uint64_t two_threads[SIZE_COUNT];
};

enum workload_threading {
    THREADING_CHANGES_CHECKSUM,
    THREADING_KEEPS_CHECKSUM, /* the checksum for one thread holds for any number */
    THREADING_NONE,           /* always one thread, whatever was asked */
};

struct workload {
    const char *name;
    const char *summary;
    enum workload_threading threading;
    const harrow_type_spec *object_type; /* NULL if it allocates only arrays */
    struct known_checksums checksums;
    void (*run)(struct worker *leader);
    bool (*check_parameters)(const char *text, harrow_error *error); /* NULL if it takes none */
};

extern const struct workload churn_workload, trees_workload, gcbench_workload, cache_workload, large_workload,
    documents_workload, splay_workload, owner_workload, pins_workload, weak_workload, fullgc_workload,
    fullgc_graph_workload, fullgc_compact_workload, synthetic_workload;

/* NULL after the last. */
const struct workload *workload_at(size_t index);
/* Takes NAME or NAME:PARAMETERS. NULL if either is wrong; the error then lists what is right. */
const struct workload *workload_find(const char *name, harrow_error *error);

/* What follows the colon, or "". */
const char *workload_parameters(const char *name);

/* Returns false if none is known for this thread count, scale and repeat. */
bool job_known_checksum(const struct job *job, uint64_t *checksum);

const char *workload_size_name(enum workload_size size);

#endif
