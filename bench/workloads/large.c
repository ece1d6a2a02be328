/* large: big pointer-free arrays, which measures zeroing and the reuse of pages. Each worker keeps a window
 * of its own, and adds in a byte of every page, so memory that was not zeroed spoils the checksum. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"

enum { WINDOW_SLOTS = 128, MIN_ARRAY_BYTES = 85000, MAX_ARRAY_BYTES = 2097152, TOUCH_STRIDE_BYTES = 4096 };

static const uint64_t total_arrays[SIZE_COUNT] = {[SIZE_SMALL] = 400, [SIZE_STD] = 16000};

static uint64_t read_ends(harrow_array *array) {
    const uint8_t *bytes = harrow_elements(array);
    size_t length = harrow_length(array);
    return length + bytes[0] + bytes[length - 1];
}

/* Returns the sum of the bytes that it found at the start of each page. */
static uint64_t touch_pages(harrow_array *array, uint64_t random) {
    uint8_t *bytes = harrow_elements(array);
    size_t length = harrow_length(array);
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i += TOUCH_STRIDE_BYTES) {
        sum += bytes[i];
        bytes[i] = (uint8_t)random;
    }
    bytes[length - 1] = (uint8_t)(random >> 8);
    return sum;
}

static void replace_arrays(struct worker *worker) {
    const harrow_type *byte_array = harrow_byte_array_type(worker->run->heap);
    uint64_t arrays = scaled_operations(worker->run, total_arrays[worker->run->size]) / worker->run->threads;
    size_t slots = (size_t)WINDOW_SLOTS * worker->run->scale;
    uint64_t generator = worker_seed(worker);
    uint64_t checksum = 0;
    harrow_array **window = new_references(worker, slots);
    for (uint64_t i = 0; i < arrays; i++) {
        uint64_t random = next_random(&generator);
        uint64_t slot = high_half_below(random, slots);
        if (window[slot])
            checksum = mix(checksum, read_ends(window[slot]));

        size_t length = MIN_ARRAY_BYTES + low_half_below(random, MAX_ARRAY_BYTES - MIN_ARRAY_BYTES + 1);
        harrow_array *array = new_array(worker, byte_array, length);
        checksum += touch_pages(array, random);
        harrow_store(worker->thread, &window[slot], array);
        worker_report(worker, i, arrays);
    }
    worker->checksum = checksum;
    worker->allocations = arrays + 1;
}

static void run_large(struct worker *leader) {
    worker_fork_and_join(leader, replace_arrays);
}

const struct workload large_workload = {
    .name = "large",
    .summary = "big pointer-free arrays: zeroing and reuse of pages",
    .threading = THREADING_CHANGES_CHECKSUM,
    .checksums.one_thread = {[SIZE_SMALL] = 0xc31d176cf3d97ad3, [SIZE_STD] = 0x06dc37c6b292c03b},
    .checksums.two_threads = {[SIZE_SMALL] = 0x0170cb5ac06121d4, [SIZE_STD] = 0x8efcb7cac29559fc},
    .run = run_large,
};
