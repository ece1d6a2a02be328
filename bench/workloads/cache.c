/* cache: a big table whose entries are replaced at random, so that old objects point at young ones and most
 * objects die in middle age. Each worker has a table of its own, and times every batch of operations. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"
#include "os/clock.h"

#include <stdlib.h>

enum { OPERATIONS_PER_BATCH = 64, MIN_PAYLOAD_BYTES = 32, MAX_PAYLOAD_BYTES = 480 };

static const struct dimensions {
    uint64_t entries;
    uint64_t operations;
} dimensions[SIZE_COUNT] = {[SIZE_SMALL] = {1 << 14, 1 << 16}, [SIZE_STD] = {1 << 21, 1 << 22}};

struct entry {
    harrow_object header;
    harrow_array *payload;
    uint64_t key;
    uint32_t length;
};

static const harrow_type_spec entry_type = {
    .size = sizeof(harrow_type_spec),
    .name = "Entry",
    .bytes = sizeof(struct entry),
    .reference_offsets = (const size_t[]){offsetof(struct entry, payload)},
    .reference_count = 1,
};

static uint64_t batches_per_worker(const struct run *run) {
    return scaled_operations(run, dimensions[run->size].operations) / OPERATIONS_PER_BATCH / run->threads;
}

static inline struct entry *new_entry(struct worker *worker, const harrow_type *byte_array, uint64_t key) {
    size_t length = MIN_PAYLOAD_BYTES + low_half_below(key, MAX_PAYLOAD_BYTES - MIN_PAYLOAD_BYTES + 1);
    harrow_array *payload = new_array(worker, byte_array, length);
    uint8_t *bytes = harrow_elements(payload);
    bytes[0] = (uint8_t)key;
    bytes[length - 1] = (uint8_t)(key >> 8);

    struct entry *entry = new_object(worker);
    entry->payload = payload;
    entry->key = key;
    entry->length = (uint32_t)length;
    return entry;
}

static inline uint64_t read_entry(const struct entry *entry) {
    const uint8_t *bytes = harrow_elements(picked(entry->payload));
    return entry->key + entry->length + bytes[0] + bytes[entry->length / 2] + bytes[entry->length - 1];
}

static void fill_and_replace(struct worker *worker) {
    const struct run *run = worker->run;
    const harrow_type *byte_array = harrow_byte_array_type(run->heap);
    uint64_t slots = dimensions[run->size].entries * run->scale / run->threads;
    uint64_t batches = batches_per_worker(run);
    uint64_t total_batches = slots / OPERATIONS_PER_BATCH + batches;
    uint64_t generator = worker_seed(worker);
    uint64_t checksum = 0;

    struct entry **table = new_references(worker, slots);
    for (uint64_t slot = 0; slot < slots; slot++) {
        struct entry *entry = new_entry(worker, byte_array, next_random(&generator));
        harrow_store(worker->thread, &table[slot], entry);
        worker_report(worker, slot / OPERATIONS_PER_BATCH, total_batches);
    }

    uint64_t batch_start_ns = now_ns();
    for (uint64_t batch = 0; batch < batches; batch++) {
        for (int i = 0; i < OPERATIONS_PER_BATCH; i++) {
            uint64_t key = next_random(&generator);
            uint64_t slot = high_half_below(key, slots);
            checksum = mix(checksum, read_entry(picked(table[slot])));
            struct entry *entry = new_entry(worker, byte_array, key);
            harrow_store(worker->thread, &table[slot], entry);
        }
        uint64_t batch_end_ns = now_ns();
        run->latencies_us[worker->index * batches + batch] = (double)(batch_end_ns - batch_start_ns) / 1e3;
        batch_start_ns = batch_end_ns;
        worker_report(worker, total_batches - batches + batch, total_batches);
    }
    worker->checksum = checksum;
    worker->allocations = 2 * (slots + OPERATIONS_PER_BATCH * batches) + 1;
}

static void run_cache(struct worker *leader) {
    struct run *run = leader->run;
    run->latency_count = batches_per_worker(run) * run->threads;
    if (run->latency_count > 0) {
        run->latencies_us = calloc(run->latency_count, sizeof *run->latencies_us);
        if (!run->latencies_us)
            worker_fail(leader, "out of memory for the latency samples");
    }
    worker_fork_and_join(leader, fill_and_replace);
}

const struct workload cache_workload = {
    .name = "cache",
    .summary = "a big live heap, old-to-young stores, latency",
    .threading = THREADING_CHANGES_CHECKSUM,
    .object_type = &entry_type,
    .checksums.one_thread = {[SIZE_SMALL] = 0x35511b5c49ad8946, [SIZE_STD] = 0x1b1ec702cc5f2777},
    .checksums.two_threads = {[SIZE_SMALL] = 0x3d34203f138f1385, [SIZE_STD] = 0xfd68330432b57379},
    .run = run_cache,
};
