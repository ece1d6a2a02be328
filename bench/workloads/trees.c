/* trees: the binary-trees benchmark. The leader keeps one big tree while the workers build and drop trees of
 * every depth. Children exist before their parent, so no store needs the barrier. */
#include "bench/workload.h"
#include "bench/workloads/worker.h"

enum { MIN_DEPTH = 4 };

static const int max_depths[SIZE_COUNT] = {[SIZE_SMALL] = 12, [SIZE_STD] = 20};

struct tree {
    harrow_object header;
    struct tree *left, *right;
};

static const harrow_type_spec tree_type = {
    .size = sizeof(harrow_type_spec),
    .name = "Tree",
    .bytes = sizeof(struct tree),
    .reference_offsets = (const size_t[]){offsetof(struct tree, left), offsetof(struct tree, right)},
    .reference_count = 2,
};

static struct tree *new_branch(struct worker *worker, int depth);

/* Apart from new_branch so that a leaf, which every other node is, costs no call. */
static inline struct tree *new_tree(struct worker *worker, int depth) {
    return depth == 0 ? new_object(worker) : new_branch(worker, depth);
}

static struct tree *new_branch(struct worker *worker, int depth) {
    struct tree *left = new_tree(worker, depth - 1);
    struct tree *right = new_tree(worker, depth - 1);
    struct tree *tree = new_object(worker);
    tree->left = left;
    tree->right = right;
    return tree;
}

static uint64_t count_without_polling(const struct tree *tree) {
    return tree->left ? 1 + count_without_polling(tree->left) + count_without_polling(tree->right) : 1;
}

static uint64_t count_nodes(harrow_thread *thread, const struct tree *tree, int depth) {
    if (depth <= UNPOLLED_TREE_DEPTH)
        return count_without_polling(tree);
    harrow_safepoint(thread);
    uint64_t left_nodes = count_nodes(thread, tree->left, depth - 1);
    return 1 + left_nodes + count_nodes(thread, tree->right, depth - 1);
}

static OWN_FRAME uint64_t count_temporary_tree(struct worker *worker, int depth) {
    return count_nodes(worker->thread, new_tree(worker, depth), depth);
}

static void build_and_drop_trees(struct worker *worker) {
    int max_depth = max_depths[worker->run->size];
    unsigned threads = worker->run->threads;
    for (int depth = MIN_DEPTH; depth <= max_depth; depth += 2) {
        uint64_t trees = scaled_operations(worker->run, (uint64_t)1 << (max_depth - depth + MIN_DEPTH));
        uint64_t nodes = 0;
        for (uint64_t i = worker->index; i < trees; i += threads) {
            nodes += count_temporary_tree(worker, depth);
            worker_report(worker, (uint64_t)(depth - MIN_DEPTH) / 2 * trees + i,
                          (uint64_t)(max_depth - MIN_DEPTH + 2) / 2 * trees);
            if (depth > UNPOLLED_TREE_DEPTH)
                wipe_dead_frames();
        }
        worker->checksum += (uint64_t)depth * nodes;
        worker->allocations += nodes;
    }
}

static void run_trees(struct worker *leader) {
    int max_depth = max_depths[leader->run->size];
    uint64_t nodes = count_temporary_tree(leader, max_depth + 1);
    wipe_dead_frames();

    unsigned kept_count = leader->run->scale;
    const struct tree *kept[MAX_SCALE] = {0};
    for (unsigned i = 0; i < kept_count; i++) {
        kept[i] = new_tree(leader, max_depth);
        worker_report(leader, 0, 1);
    }
    worker_fork_and_join(leader, build_and_drop_trees);
    for (unsigned i = 0; i < kept_count; i++)
        nodes += count_nodes(leader->thread, kept[i], max_depth);
    leader->checksum += nodes;
    leader->allocations += nodes;
}

const struct workload trees_workload = {
    .name = "trees",
    .summary = "binary trees of all lifetimes, built bottom-up",
    .threading = THREADING_KEEPS_CHECKSUM,
    .object_type = &tree_type,
    .checksums.one_thread = {[SIZE_SMALL] = 0x00000000004ffcbe, [SIZE_STD] = 0x00000000d7fc723e},
    .run = run_trees,
};
