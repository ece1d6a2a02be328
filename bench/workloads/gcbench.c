/* gcbench: the shape of the Ellis, Kovac and Boehm benchmark, with a walk over every tree for the checksum.
 * Building top-down stores into objects that may have been promoted. Every worker does all the work. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"

enum { MIN_DEPTH = 4, ARRAY_LENGTH = 500000 };

static const struct dimensions {
    int depth;
    int rounds;
} dimensions[SIZE_COUNT] = {[SIZE_SMALL] = {10, 2}, [SIZE_STD] = {16, 8}};

struct node {
    harrow_object header;
    struct node *left, *right;
    int32_t weight;
    int32_t depth;
};

static const harrow_type_spec node_type = {
    .size = sizeof(harrow_type_spec),
    .name = "Node",
    .bytes = sizeof(struct node),
    .reference_offsets = (const size_t[]){offsetof(struct node, left), offsetof(struct node, right)},
    .reference_count = 2,
};

typedef struct node *tree_builder(struct worker *worker, int depth);

static inline struct node *new_node(struct worker *worker, int depth) {
    struct node *node = new_object(worker);
    node->weight = 1;
    node->depth = depth;
    return node;
}

/* `depth` is at least 1. */
static void populate(struct worker *worker, struct node *node, int depth) {
    struct node *left = new_node(worker, depth - 1);
    harrow_store(worker->thread, &node->left, left);
    struct node *right = new_node(worker, depth - 1);
    harrow_store(worker->thread, &node->right, right);
    if (depth > 1) {
        populate(worker, left, depth - 1);
        populate(worker, right, depth - 1);
    }
}

static struct node *build_top_down(struct worker *worker, int depth) {
    struct node *root = new_node(worker, depth);
    populate(worker, root, depth);
    return root;
}

/* `depth` is at least 1. */
static struct node *build_bottom_up(struct worker *worker, int depth) {
    struct node *left = depth > 1 ? build_bottom_up(worker, depth - 1) : new_node(worker, 0);
    struct node *right = depth > 1 ? build_bottom_up(worker, depth - 1) : new_node(worker, 0);
    struct node *node = new_node(worker, depth);
    node->left = left;
    node->right = right;
    return node;
}

static inline uint64_t node_value(const struct node *node) {
    return (uint64_t)node->weight + (uint64_t)node->depth;
}

static uint64_t sum_without_polling(const struct node *node) {
    if (!node->left)
        return node_value(node);
    return node_value(node) + sum_without_polling(node->left) + sum_without_polling(node->right);
}

static uint64_t sum_tree(harrow_thread *thread, const struct node *node) {
    if (node->depth <= UNPOLLED_TREE_DEPTH)
        return sum_without_polling(node);
    harrow_safepoint(thread);
    uint64_t left_sum = sum_tree(thread, node->left);
    return node_value(node) + left_sum + sum_tree(thread, node->right);
}

static OWN_FRAME uint64_t sum_temporary_tree(struct worker *worker, tree_builder *build, int depth) {
    return sum_tree(worker->thread, build(worker, depth));
}

static void build_and_drop_trees(struct worker *worker, tree_builder *build, int depth, uint64_t trees) {
    uint64_t checksum = worker->checksum;
    for (uint64_t i = 0; i < trees; i++) {
        checksum = mix(checksum, sum_temporary_tree(worker, build, depth));
        if (depth > UNPOLLED_TREE_DEPTH)
            wipe_dead_frames();
    }
    worker->checksum = checksum;
    worker->allocations += trees * nodes_in_tree(depth);
}

static const double *new_half_filled_array(struct worker *worker) {
    const harrow_type *bytes = harrow_byte_array_type(worker->run->heap);
    double *numbers = harrow_elements(new_array(worker, bytes, ARRAY_LENGTH * sizeof *numbers));
    for (int i = 0; i < ARRAY_LENGTH / 2; i++)
        numbers[i] = i * 0.5;
    return numbers;
}

static OWN_FRAME void run_round(struct worker *worker, int max_depth, int round) {
    build_and_drop_trees(worker, build_bottom_up, max_depth + 2, 1);
    const struct node *kept = build_top_down(worker, max_depth);
    const double *numbers = new_half_filled_array(worker);
    worker->allocations += nodes_in_tree(max_depth) + 1;

    for (int depth = MIN_DEPTH; depth <= max_depth; depth += 2) {
        uint64_t trees = 2 * nodes_in_tree(max_depth + 2) / nodes_in_tree(depth);
        build_and_drop_trees(worker, build_top_down, depth, trees);
        build_and_drop_trees(worker, build_bottom_up, depth, trees);
    }

    worker->checksum = mix(worker->checksum, sum_tree(worker->thread, kept));
    worker->checksum = mix(worker->checksum, (uint64_t)(numbers[1000 + 2 * round] + numbers[400000]));
}

/* A round's own long-lived tree is the live data at scale 1. Each further step of scale keeps one more. */
static void run_rounds(struct worker *worker) {
    struct dimensions size = dimensions[worker->run->size];
    unsigned kept_count = worker->run->scale - 1;
    const struct node *kept[MAX_SCALE] = {0};
    for (unsigned i = 0; i < kept_count; i++)
        kept[i] = build_top_down(worker, size.depth);
    for (uint64_t round = 0; round < scaled_operations(worker->run, size.rounds); round++) {
        worker_report(worker, round, scaled_operations(worker->run, size.rounds));
        run_round(worker, size.depth, (int)(round % size.rounds));
        wipe_dead_frames();
    }
    for (unsigned i = 0; i < kept_count; i++)
        worker->checksum = mix(worker->checksum, sum_tree(worker->thread, kept[i]));
    worker->allocations += kept_count * nodes_in_tree(size.depth);
}

static void run_gcbench(struct worker *leader) {
    worker_fork_and_join(leader, run_rounds);
}

const struct workload gcbench_workload = {
    .name = "gcbench",
    .summary = "trees built top-down too, which stores into older objects",
    .threading = THREADING_CHANGES_CHECKSUM,
    .object_type = &node_type,
    .checksums.one_thread = {[SIZE_SMALL] = 0xf94fd346fa32cac1, [SIZE_STD] = 0x6eb594f90b4deb04},
    .checksums.two_threads = {[SIZE_SMALL] = 0xf29fa68df4659582, [SIZE_STD] = 0xdd6b29f2169bd608},
    .run = run_gcbench,
};
