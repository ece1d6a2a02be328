/* The fullgc workloads time forced full collections of a big live tree, one for each step of scale. A plain
 * tree has the best locality that a marker can hope for; a graph adds a random edge to each node. The leader
 * does everything. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"
#include "os/clock.h"

static const int depths[SIZE_COUNT] = {[SIZE_SMALL] = 14, [SIZE_STD] = 23};

struct big {
    harrow_object header;
    struct big *left, *right, *parent, *other;
    uint64_t value;
    uint64_t depth;
};

static const harrow_type_spec big_type = {
    .size = sizeof(harrow_type_spec),
    .name = "Big",
    .bytes = sizeof(struct big),
    .reference_offsets = (const size_t[]){offsetof(struct big, left), offsetof(struct big, right),
                                          offsetof(struct big, parent), offsetof(struct big, other)},
    .reference_count = 4,
};

struct builder {
    struct worker *worker;
    uint64_t generator;
    struct big **index; /* the nodes in order of allocation; NULL if they are not wanted */
    uint64_t node_count;
};

static struct big *build_subtree(struct builder *builder, struct big *parent, int depth) {
    harrow_thread *thread = builder->worker->thread;
    struct big *node = new_object(builder->worker);
    node->parent = parent;
    node->other = node;
    node->value = next_random(&builder->generator);
    node->depth = (uint64_t)depth;
    if (builder->index)
        harrow_store(thread, &builder->index[builder->node_count], node);
    builder->node_count++;

    if (depth > 0) {
        struct big *left = build_subtree(builder, node, depth - 1);
        harrow_store(thread, &node->left, left);
        struct big *right = build_subtree(builder, node, depth - 1);
        harrow_store(thread, &node->right, right);
    }
    return node;
}

static OWN_FRAME struct big *build_tree(struct worker *worker, int depth) {
    struct builder builder = {.worker = worker, .generator = worker_seed(worker)};
    struct big *root = build_subtree(&builder, NULL, depth);
    worker->allocations += builder.node_count;
    return root;
}

static OWN_FRAME struct big *build_graph(struct worker *worker, int depth) {
    struct big **index = new_references(worker, nodes_in_tree(depth));
    struct builder builder = {.worker = worker, .generator = worker_seed(worker), .index = index};
    struct big *root = build_subtree(&builder, NULL, depth);

    uint64_t generator = builder.generator;
    uint64_t nodes = builder.node_count;
    for (uint64_t i = 0; i < nodes; i++) {
        harrow_store(worker->thread, &index[i]->other,
                     index[high_half_below(next_random(&generator), nodes)]);
        harrow_safepoint(worker->thread);
    }
    worker->allocations += nodes + 1;
    return root;
}

static uint64_t mix_subtree(harrow_thread *thread, const struct big *node, uint64_t checksum) {
    if (node->depth == UNPOLLED_TREE_DEPTH)
        harrow_safepoint(thread);
    uint64_t parent_value = node->parent ? node->parent->value : 0;
    checksum = mix(checksum, node->value + node->depth + node->other->value + parent_value);
    if (!node->left)
        return checksum;
    checksum = mix_subtree(thread, node->left, checksum);
    return mix_subtree(thread, node->right, checksum);
}

static void time_collections(struct worker *leader, struct big *(*build)(struct worker *, int depth),
                             unsigned flags) {
    struct run *run = leader->run;
    const struct big *roots[MAX_SCALE] = {0};
    unsigned collections = TIMED_FULL_COLLECTIONS * run->repeat;
    for (unsigned i = 0; i < run->scale; i++) {
        worker_report(leader, i, run->scale + collections);
        roots[i] = build(leader, depths[run->size]);
    }
    wipe_dead_frames();
    for (unsigned i = 0; i < collections; i++) {
        worker_report(leader, run->scale + i, run->scale + collections);
        uint64_t start_ns = now_ns();
        harrow_collect(leader->thread, HARROW_MAX_GENERATION, flags);
        run->full_collection_ms[i % TIMED_FULL_COLLECTIONS] = seconds_since(start_ns) * 1e3;
    }
    run->has_full_collections = true;
    for (const struct big **root = roots; root < roots + MAX_SCALE && *root; root++)
        leader->checksum = mix_subtree(leader->thread, *root, leader->checksum);
}

static void run_fullgc(struct worker *leader) {
    time_collections(leader, build_tree, HARROW_COLLECT_FORCED);
}

static void run_fullgc_graph(struct worker *leader) {
    time_collections(leader, build_graph, HARROW_COLLECT_FORCED);
}

static void run_fullgc_compact(struct worker *leader) {
    time_collections(leader, build_tree, HARROW_COLLECT_COMPACTING);
}

const struct workload fullgc_workload = {
    .name = "fullgc",
    .summary = "the length of a full collection of a big tree",
    .threading = THREADING_NONE,
    .object_type = &big_type,
    .checksums.one_thread = {[SIZE_SMALL] = 0xb938239746b9f3da, [SIZE_STD] = 0xcb3f4b909b548753},
    .run = run_fullgc,
};

const struct workload fullgc_graph_workload = {
    .name = "fullgc-graph",
    .summary = "the same, with a random edge from every object",
    .threading = THREADING_NONE,
    .object_type = &big_type,
    .checksums.one_thread = {[SIZE_SMALL] = 0x1b6e6dae90dd5fa4, [SIZE_STD] = 0x55c6054099214f84},
    .run = run_fullgc_graph,
};

const struct workload fullgc_compact_workload = {
    .name = "fullgc-compact",
    .summary = "fullgc with compaction forced",
    .threading = THREADING_NONE,
    .object_type = &big_type,
    .checksums.one_thread = {[SIZE_SMALL] = 0xb938239746b9f3da, [SIZE_STD] = 0xcb3f4b909b548753},
    .run = run_fullgc_compact,
};
