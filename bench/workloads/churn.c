/* churn: short lists that die young, so that nearly all the time is in the allocation fast path.
 * Each worker has a ring of its own. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"

enum { RING_SLOTS = 256, CELLS_PER_LIST = 4 };

static const uint64_t total_lists[SIZE_COUNT] = {[SIZE_SMALL] = 1000000, [SIZE_STD] = 64000000};

struct cell {
    harrow_object header;
    struct cell *next;
    uint64_t value;
};

static const harrow_type_spec cell_type = {
    .size = sizeof(harrow_type_spec),
    .name = "Cell",
    .bytes = sizeof(struct cell),
    .reference_offsets = (const size_t[]){offsetof(struct cell, next)},
    .reference_count = 1,
};

static struct cell *new_list(struct worker *worker, uint64_t first_value) {
    struct cell *head = NULL;
#pragma GCC unroll CELLS_PER_LIST
    for (uint64_t i = 0; i < CELLS_PER_LIST; i++) {
        struct cell *cell = new_object(worker);
        cell->next = head;
        cell->value = first_value + i;
        head = cell;
    }
    return head;
}

static uint64_t sum_list(const struct cell *cell) {
    uint64_t sum = 0;
    for (; cell; cell = cell->next)
        sum += cell->value;
    return sum;
}

static void replace_lists(struct worker *worker) {
    const struct run *run = worker->run;
    uint64_t lists = scaled_operations(run, total_lists[run->size]) / run->threads;
    size_t slots = (size_t)RING_SLOTS * run->scale;
    uint64_t generator = worker_seed(worker);
    uint64_t checksum = 0;
    struct cell **ring = new_references(worker, slots);
    for (uint64_t left = lists; left > 0;) {
        size_t lap = left < slots ? left : slots;
        for (struct cell **slot = ring; slot < ring + lap; slot++) {
            struct cell *list = new_list(worker, next_random(&generator));
            checksum = mix(checksum, sum_list(*slot));
            harrow_store(worker->thread, slot, list);
        }
        left -= lap;
        worker_report(worker, lists - left, lists);
    }
    harrow_keep_alive(ring);
    worker->checksum = checksum;
    worker->allocations = CELLS_PER_LIST * lists + 1;
}

static void run_churn(struct worker *leader) {
    worker_fork_and_join(leader, replace_lists);
}

const struct workload churn_workload = {
    .name = "churn",
    .summary = "the allocation fast path; almost nothing survives",
    .threading = THREADING_CHANGES_CHECKSUM,
    .object_type = &cell_type,
    .checksums.one_thread = {[SIZE_SMALL] = 0xdbba35f36ccdc870, [SIZE_STD] = 0xc6ef85ba31b078a8},
    .checksums.two_threads = {[SIZE_SMALL] = 0x135a7d46b74329c4, [SIZE_STD] = 0x69295d4577fd6490},
    .run = run_churn,
};
