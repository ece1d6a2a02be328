/* Tables of buffers that are reached through handles, while requests make garbage and now and then replace a
 * buffer. `pins` stands for a server whose idle connections each hold a pinned buffer, and `weak` for a
 * registry that tracks its objects weakly. Each worker has a table of its own. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"

enum { REQUEST_BYTES = 1000, REQUESTS_BETWEEN_REPORTS = 1 << 12 };

struct table_shape {
    harrow_handle_kind kind;
    size_t buffer_bytes;
    uint64_t requests_per_replacement;
    uint64_t total_buffers[SIZE_COUNT], total_requests[SIZE_COUNT];
};

static const struct table_shape pins = {.kind = HARROW_HANDLE_PINNED,
                                        .buffer_bytes = 4096,
                                        .requests_per_replacement = 256,
                                        .total_buffers = {[SIZE_SMALL] = 500, [SIZE_STD] = 50000},
                                        .total_requests = {[SIZE_SMALL] = 40000, [SIZE_STD] = 16000000}};
static const struct table_shape weak = {.kind = HARROW_HANDLE_SHORT_WEAK,
                                        .buffer_bytes = 8,
                                        .requests_per_replacement = 1,
                                        .total_buffers = {[SIZE_SMALL] = 20000, [SIZE_STD] = 2000000},
                                        .total_requests = {[SIZE_SMALL] = 40000, [SIZE_STD] = 4000000}};

/* Both arrays are in the heap, so that a worker which runs out of memory leaves nothing behind. */
struct table {
    const struct table_shape *shape;
    harrow_array **buffers;
    harrow_handle **handles;
};

static void *new_bytes(struct worker *worker, size_t bytes) {
    worker->allocations++;
    return new_array(worker, harrow_byte_array_type(worker->run->heap), bytes);
}

static uint64_t *label_of(void *buffer) {
    return harrow_elements(buffer);
}

static void replace_buffer(struct worker *worker, const struct table *table, size_t slot, uint64_t label) {
    void *buffer = new_bytes(worker, table->shape->buffer_bytes);
    *label_of(buffer) = label;
    harrow_store(worker->thread, &table->buffers[slot], buffer);
    harrow_handle_free(*(harrow_handle **)picked(&table->handles[slot]));
    if (!(table->handles[slot] = harrow_handle_new(worker->thread, table->shape->kind, buffer)))
        worker_fail_allocation(worker);
}

static void serve_requests(struct worker *worker, const struct table_shape *shape) {
    const struct run *run = worker->run;
    size_t slots = shape->total_buffers[run->size] * run->scale / run->threads + 1;
    uint64_t requests = scaled_operations(run, shape->total_requests[run->size]) / run->threads;
    uint64_t generator = worker_seed(worker);
    struct table table = {shape, new_references(worker, slots),
                          harrow_elements(new_bytes(worker, slots * sizeof(harrow_handle *)))};
    worker->allocations++;
    for (size_t slot = 0; slot < slots; slot++)
        replace_buffer(worker, &table, slot, slot);

    for (uint64_t i = 0; i < requests; i++) {
        uint64_t random = next_random(&generator), *request = label_of(new_bytes(worker, REQUEST_BYTES));
        harrow_handle **handle = picked(&table.handles[high_half_below(random, slots)]);
        *request += *label_of(picked(harrow_handle_get(picked(*handle))));
        worker->checksum = mix(worker->checksum, *request);
        if (i % shape->requests_per_replacement == 0)
            replace_buffer(worker, &table, low_half_below(random, slots), random);
        if (i % REQUESTS_BETWEEN_REPORTS == 0)
            worker_report(worker, i, requests);
    }
    harrow_keep_alive(table.buffers);
}

static void serve_with_pins(struct worker *worker) {
    serve_requests(worker, &pins);
}

static void serve_with_weak_handles(struct worker *worker) {
    serve_requests(worker, &weak);
}

static void run_pins(struct worker *leader) {
    worker_fork_and_join(leader, serve_with_pins);
}

static void run_weak(struct worker *leader) {
    worker_fork_and_join(leader, serve_with_weak_handles);
}

const struct workload pins_workload = {
    .name = "pins",
    .summary = "many buffers stay pinned while other objects come and go",
    .threading = THREADING_CHANGES_CHECKSUM,
    .checksums.one_thread = {[SIZE_SMALL] = 0xc5ddf8b7adb98a26, [SIZE_STD] = 0xe6be1f68bd65fb88},
    .checksums.two_threads = {[SIZE_SMALL] = 0x936ae5f185c1781d, [SIZE_STD] = 0x6b525ae9272d0b55},
    .run = run_pins,
};

const struct workload weak_workload = {
    .name = "weak",
    .summary = "millions of weak handles, replaced at random",
    .threading = THREADING_CHANGES_CHECKSUM,
    .checksums.one_thread = {[SIZE_SMALL] = 0x46410ac9d4023c84, [SIZE_STD] = 0x79ce7098e35363c8},
    .checksums.two_threads = {[SIZE_SMALL] = 0x958e2a304d611a73, [SIZE_STD] = 0x75594671f06bf752},
    .run = run_weak,
};
