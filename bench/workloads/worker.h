/* What a workload is written with: attached threads, allocation that cannot return NULL, and results.
 *
 * A run has a leader, on the thread that started it, which may fork workers. A struct worker belongs to its
 * own thread until that is joined. Stacks are scanned conservatively, so locals need no registration.
 * Running out of memory abandons the worker by longjmp: a workload's frames must own nothing but references.
 */
#ifndef BENCH_WORKLOADS_WORKER_H
#define BENCH_WORKLOADS_WORKER_H

#include "bench/measurement.h"
#include "bench/workloads/arithmetic.h"
#include "os/work.h"

#include <harrow/harrow.h>
#include <setjmp.h>
#include <stdnoreturn.h>

/* Marks a function whose structure is garbage once it returns. Inlined, it could leave a reference in its
 * caller's frame, where the stack scan would go on finding it. */
#define OWN_FRAME __attribute__((noinline))

/* A walk polls once per subtree of this depth: every 8,191 nodes, or some tens of microseconds. */
enum { UNPOLLED_TREE_DEPTH = 12 };

/* Shared by the workers of one run. Only the leader writes the fields, and not while workers run. */
struct run {
    harrow_heap *heap;
    const harrow_type *object_type;
    enum workload_size size;
    unsigned threads, scale, repeat;
    const char *parameters;  /* which the workload has accepted */
    struct run_watch *watch; /* may be NULL */
    double *latencies_us; /* malloc'ed by the workload and freed after the run; each worker fills a slice */
    size_t latency_count;
    double full_collection_ms[TIMED_FULL_COLLECTIONS]; /* the last ones */
    bool has_full_collections;
};

struct worker {
    harrow_thread *thread;
    const harrow_type *object_type; /* the run's, one load nearer to the allocation path */
    struct run *run;
    unsigned index;
    uint64_t checksum;
    uint64_t allocations;
    bool failed;
    harrow_error error;
    jmp_buf abandon;
};

typedef void worker_body(struct worker *worker);

/* Attaches the calling thread, runs `body` as worker number `index` and detaches. */
void worker_run_here(struct worker *worker, struct run *run, unsigned index, worker_body *body);

/* Runs `body` on each of run->threads new threads, joins them and adds their results to the leader's.
 * If any of them failed, so does the leader. */
void worker_fork_and_join(struct worker *leader, worker_body *body);

noreturn void worker_fail(struct worker *worker, const char *reason) __attribute__((cold));
noreturn void worker_fail_allocation(struct worker *worker) __attribute__((cold));

/* Zeroes the stack just below the caller. The frames that built a big structure leave references there, and
 * later frames that do not write every slot would keep parts of it alive. */
void wipe_dead_frames(void);

void worker_report_slow(struct worker *worker, uint64_t done, uint64_t total) __attribute__((cold));

/* Says how far this worker has come, and abandons it if the run was canceled. Call it every few milliseconds.
 */
static inline void worker_report(struct worker *worker, uint64_t done, uint64_t total) {
    if (worker->run->watch)
        worker_report_slow(worker, done, total);
}

static inline uint64_t scaled_operations(const struct run *run, uint64_t operations) {
    return operations * run->scale * run->repeat;
}

static inline uint64_t worker_seed(const struct worker *worker) {
    return (uint64_t)worker->index + 1;
}

/* Returns `pointer`: a place that was picked at random, so the simulated machine may count a cache miss. */
static inline void *picked(void *pointer) {
    count_touch(pointer);
    return pointer;
}

static inline void *new_object(struct worker *worker) {
    count_work(WORK_NEW_OBJECT, 1);
    void *object = harrow_new(worker->thread, worker->object_type);
    if (!object)
        worker_fail_allocation(worker);
    return object;
}

static inline harrow_array *new_array(struct worker *worker, const harrow_type *type, size_t length) {
    count_work(WORK_NEW_OBJECT, 1);
    harrow_array *array = harrow_new_array(worker->thread, type, length);
    if (!array)
        worker_fail_allocation(worker);
    return array;
}

/* Returns the first element: a pointer into an array keeps it alive, as long as the pointer is in a local. */
static inline void *new_references(struct worker *worker, size_t length) {
    return harrow_elements(new_array(worker, harrow_reference_array_type(worker->run->heap), length));
}

#endif
