/* splay: see splay_tree.h. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"

enum { TEXT_BYTES = 48 };

static const uint64_t key_counts[SIZE_COUNT] = {[SIZE_SMALL] = 400, [SIZE_STD] = 10000};
static const uint64_t replacement_counts[SIZE_COUNT] = {[SIZE_SMALL] = 4000, [SIZE_STD] = 400000};

struct splay_node {
    harrow_object header;
    struct splay_node *left, *right;
    void *payload;
    uint64_t key;
};

static const harrow_type_spec node_type = {
    .size = sizeof(harrow_type_spec),
    .name = "SplayNode",
    .bytes = sizeof(struct splay_node),
    .reference_offsets =
        (const size_t[]){offsetof(struct splay_node, left), offsetof(struct splay_node, right),
                         offsetof(struct splay_node, payload)},
    .reference_count = 3,
};

static inline struct splay_node *splay_new_node(struct worker *worker) {
    return new_object(worker);
}

static inline void *splay_new_text(struct worker *worker, uint64_t key) {
    harrow_array *text = new_array(worker, harrow_byte_array_type(worker->run->heap), TEXT_BYTES);
    *(uint64_t *)harrow_elements(text) = key;
    return text;
}

static inline void splay_store(struct worker *worker, struct splay_node **slot, struct splay_node *node) {
    harrow_store(worker->thread, slot, node);
}

#define splay_report worker_report
#include "bench/workloads/splay_tree.h"

static void replace_keys(struct worker *worker) {
    const struct run *run = worker->run;
    splay_run(worker, key_counts[run->size] * run->scale / run->threads + 1,
              scaled_operations(run, replacement_counts[run->size]) / run->threads);
}

static void run_splay(struct worker *leader) {
    worker_fork_and_join(leader, replace_keys);
}

const struct workload splay_workload = {
    .name = "splay",
    .summary = "a splay tree whose keys, with big payloads, live a while and die",
    .object_type = &node_type,
    .checksums.one_thread = {[SIZE_SMALL] = 0xfa16974cfdc9fb56, [SIZE_STD] = 0x5f836f8c4791095a},
    .checksums.two_threads = {[SIZE_SMALL] = 0x159a0eebcd3d9b3e, [SIZE_STD] = 0xbfe0c3127e2b893a},
    .run = run_splay,
};
