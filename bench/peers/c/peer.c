/* The workloads of bench/workloads on Boehm's collector (-DON_BOEHM) or on malloc. It must make the same
 * allocations and give the same checksums. A struct worker belongs to its thread until that is joined. */
#include "bench/workloads/arithmetic.h"
#include "os/clock.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <string.h>
#include <sys/resource.h>

#ifdef ON_BOEHM
#include "bench/peers/c/boehm.h"
#else
#include "bench/peers/c/jemalloc.h"
#endif

/* Inlined, the function could leave a dead reference in its caller's frame for a conservative scan. */
#define OWN_FRAME __attribute__((noinline))

enum { MAX_THREADS = 64, TIMED_COLLECTIONS = 3 };

struct worker {
    _Alignas(128) bool is_small;
    unsigned threads, index;
    uint64_t checksum, allocations;
    void *table; /* what is live at the end stays here: no peer pays for freeing it */
    double full_collection_ms[TIMED_COLLECTIONS];
};

static noreturn void fail(int status, const char *reason) {
    fprintf(stderr, "%s\n", reason);
    exit(status);
}

static inline void *checked(void *memory) {
    if (!memory)
        fail(1, "out of memory");
    return memory;
}

static uint64_t sized(const struct worker *worker, uint64_t small, uint64_t std) {
    return worker->is_small ? small : std;
}

static void fork_and_join(struct worker *leader, void *(*body)(void *worker)) {
    struct worker team[MAX_THREADS];
    pthread_t handles[MAX_THREADS];
    unsigned threads = leader->threads;
    for (unsigned i = 0; i < threads; i++) {
        team[i] = (struct worker){.is_small = leader->is_small, .threads = threads, .index = i};
        if (pthread_create(&handles[i], NULL, body, &team[i]) != 0)
            fail(1, "cannot start a thread");
    }
    for (unsigned i = 0; i < threads; i++) {
        pthread_join(handles[i], NULL);
        leader->checksum += team[i].checksum;
        leader->allocations += team[i].allocations;
    }
}

/* churn */

enum { RING_SLOTS = 256, CELLS_PER_LIST = 4 };

struct cell {
    struct cell *next;
    uint64_t value;
};

static struct cell *new_list(uint64_t first_value) {
    struct cell *head = NULL;
    for (uint64_t i = 0; i < CELLS_PER_LIST; i++) {
        struct cell *cell = checked(heap_uncleared_object(sizeof *cell));
        *cell = (struct cell){head, first_value + i};
        head = cell;
    }
    return head;
}

static uint64_t sum_and_drop_list(struct cell *cell) {
    uint64_t sum = 0;
    for (struct cell *next; cell; cell = next) {
        sum += cell->value;
        next = cell->next;
        heap_drop(cell);
    }
    return sum;
}

static void *churn(void *argument) {
    struct worker *worker = argument;
    uint64_t lists = sized(worker, 1000000, 64000000) / worker->threads;
    uint64_t generator = worker->index + 1, checksum = 0;
    struct cell **ring = worker->table = checked(heap_cleared_references(RING_SLOTS));
    for (uint64_t i = 0; i < lists; i++) {
        struct cell *list = new_list(next_random(&generator));
        checksum = mix(checksum, sum_and_drop_list(ring[i % RING_SLOTS]));
        ring[i % RING_SLOTS] = list;
    }
    worker->checksum = checksum;
    worker->allocations = CELLS_PER_LIST * lists + 1;
    return NULL;
}

/* trees */

struct tree {
    struct tree *left, *right;
};

static struct tree *new_tree(int depth) {
    struct tree *left = depth ? new_tree(depth - 1) : NULL;
    struct tree *right = depth ? new_tree(depth - 1) : NULL;
    struct tree *tree = checked(heap_uncleared_object(sizeof *tree));
    *tree = (struct tree){left, right};
    return tree;
}

static uint64_t count_tree(const struct tree *tree) {
    return tree->left ? 1 + count_tree(tree->left) + count_tree(tree->right) : 1;
}

static void drop_tree(struct tree *tree) {
    if (tree->left) {
        drop_tree(tree->left);
        drop_tree(tree->right);
    }
    heap_drop(tree);
}

static OWN_FRAME uint64_t count_temporary_tree(int depth) {
    struct tree *tree = new_tree(depth);
    uint64_t count = count_tree(tree);
    if (!HAS_COLLECTOR)
        drop_tree(tree);
    return count;
}

static int max_tree_depth(const struct worker *worker) {
    return (int)sized(worker, 12, 20);
}

static void *build_trees(void *argument) {
    struct worker *worker = argument;
    int max_depth = max_tree_depth(worker);
    for (int depth = 4; depth <= max_depth; depth += 2) {
        for (unsigned i = worker->index; i < 1U << (max_depth - depth + 4); i += worker->threads) {
            uint64_t count = count_temporary_tree(depth);
            worker->checksum += count * depth;
            worker->allocations += count;
        }
    }
    return NULL;
}

static void trees(struct worker *leader) {
    uint64_t count = count_temporary_tree(max_tree_depth(leader) + 1);
    leader->table = new_tree(max_tree_depth(leader));
    fork_and_join(leader, build_trees);
    count += count_tree(leader->table);
    leader->checksum += count;
    leader->allocations += count;
}

/* gcbench */

enum { KEPT_DOUBLES = 500000 };

struct node {
    struct node *left, *right;
    int32_t one, depth;
};

static inline struct node *new_node(struct node *left, struct node *right, int depth) {
    struct node *node = checked(heap_uncleared_object(sizeof *node));
    *node = (struct node){left, right, 1, depth};
    return node;
}

static void populate(struct node *node, int depth) {
    if (depth == 0)
        return;
    node->left = new_node(NULL, NULL, depth - 1);
    node->right = new_node(NULL, NULL, depth - 1);
    populate(node->left, depth - 1);
    populate(node->right, depth - 1);
}

static struct node *top_down(int depth) {
    struct node *root = new_node(NULL, NULL, depth);
    populate(root, depth);
    return root;
}

static struct node *bottom_up(int depth) {
    struct node *left = depth ? bottom_up(depth - 1) : NULL;
    struct node *right = depth ? bottom_up(depth - 1) : NULL;
    return new_node(left, right, depth);
}

static uint64_t sum_nodes(const struct node *node) {
    return node->one + node->depth + (node->left ? sum_nodes(node->left) + sum_nodes(node->right) : 0);
}

static void drop_nodes(struct node *node) {
    if (node->left) {
        drop_nodes(node->left);
        drop_nodes(node->right);
    }
    heap_drop(node);
}

static void mix_and_drop_nodes(struct worker *worker, struct node *root) {
    worker->checksum = mix(worker->checksum, sum_nodes(root));
    worker->allocations += nodes_in_tree(root->depth);
    if (!HAS_COLLECTOR)
        drop_nodes(root);
}

static OWN_FRAME void mix_temporary_nodes(struct worker *worker, struct node *(*build)(int), int depth) {
    mix_and_drop_nodes(worker, build(depth));
}

static void gcbench_round(struct worker *worker, int max_depth, uint64_t round) {
    mix_temporary_nodes(worker, bottom_up, max_depth + 2);
    struct node *kept = top_down(max_depth);
    double *numbers = checked(heap_cleared_bytes(KEPT_DOUBLES * sizeof *numbers));
    for (int i = 0; i < KEPT_DOUBLES / 2; i++)
        numbers[i] = i * 0.5;
    for (int depth = 4; depth <= max_depth; depth += 2) {
        uint64_t count = 2 * nodes_in_tree(max_depth + 2) / nodes_in_tree(depth);
        for (uint64_t i = 0; i < count; i++)
            mix_temporary_nodes(worker, top_down, depth);
        for (uint64_t i = 0; i < count; i++)
            mix_temporary_nodes(worker, bottom_up, depth);
    }
    mix_and_drop_nodes(worker, kept);
    worker->checksum = mix(worker->checksum, (uint64_t)(numbers[1000 + 2 * round] + numbers[400000]));
    worker->allocations++;
    heap_drop(numbers);
}

static void *gcbench(void *worker) {
    for (uint64_t round = 0; round < sized(worker, 2, 8); round++)
        gcbench_round(worker, (int)sized(worker, 10, 16), round);
    return NULL;
}

/* cache */

enum { OPERATIONS_PER_BATCH = 64, MIN_PAYLOAD_BYTES = 32, MAX_PAYLOAD_BYTES = 480 };

struct entry {
    uint8_t *payload;
    uint64_t key;
    uint32_t length;
};

static inline struct entry *new_entry(uint64_t key) {
    uint32_t length = MIN_PAYLOAD_BYTES + low_half_below(key, MAX_PAYLOAD_BYTES - MIN_PAYLOAD_BYTES + 1);
    uint8_t *payload = checked(heap_cleared_bytes(length));
    payload[0] = (uint8_t)key;
    payload[length - 1] = (uint8_t)(key >> 8);
    struct entry *entry = checked(heap_uncleared_object(sizeof *entry));
    *entry = (struct entry){payload, key, length};
    return entry;
}

static inline uint64_t read_entry(const struct entry *entry) {
    const uint8_t *bytes = entry->payload;
    return entry->key + entry->length + bytes[0] + bytes[entry->length / 2] + bytes[entry->length - 1];
}

static void *cache(void *argument) {
    struct worker *worker = argument;
    uint64_t slots = sized(worker, 1 << 14, 1 << 21) / worker->threads;
    uint64_t batches = sized(worker, 1 << 16, 1 << 22) / OPERATIONS_PER_BATCH / worker->threads;
    uint64_t generator = worker->index + 1, checksum = 0;
    struct entry **table = worker->table = checked(heap_cleared_references(slots));
    for (uint64_t slot = 0; slot < slots; slot++)
        table[slot] = new_entry(next_random(&generator));
    for (uint64_t i = 0; i < batches * OPERATIONS_PER_BATCH; i++) {
        uint64_t key = next_random(&generator);
        struct entry **slot = &table[high_half_below(key, slots)], *old = *slot;
        checksum = mix(checksum, read_entry(old));
        *slot = new_entry(key);
        heap_drop(old->payload);
        heap_drop(old);
    }
    worker->checksum = checksum;
    worker->allocations = 2 * (slots + batches * OPERATIONS_PER_BATCH) + 1;
    return NULL;
}

/* large */

enum { WINDOW_SLOTS = 128, MIN_ARRAY_BYTES = 85000, MAX_ARRAY_BYTES = 2097152, TOUCH_STRIDE_BYTES = 4096 };

static void *large(void *argument) {
    struct worker *worker = argument;
    uint64_t arrays = sized(worker, 400, 16000) / worker->threads;
    uint64_t generator = worker->index + 1, checksum = 0;
    uint8_t **window = worker->table = checked(heap_cleared_references(WINDOW_SLOTS));
    size_t lengths[WINDOW_SLOTS] = {0};
    for (uint64_t i = 0; i < arrays; i++) {
        uint64_t random = next_random(&generator), slot = high_half_below(random, WINDOW_SLOTS);
        uint8_t *old = window[slot];
        if (old)
            checksum = mix(checksum, lengths[slot] + old[0] + old[lengths[slot] - 1]);

        size_t length = MIN_ARRAY_BYTES + low_half_below(random, MAX_ARRAY_BYTES - MIN_ARRAY_BYTES + 1);
        /* At these sizes jemalloc's calloc is many times slower than malloc and memset. */
        uint8_t *bytes = memset(checked(heap_uncleared_bytes(length)), 0, length);
        __asm__ volatile("" : : "r"(bytes) : "memory"); /* the zeroes must be read, not assumed */
        for (size_t at = 0; at < length; at += TOUCH_STRIDE_BYTES) {
            checksum += bytes[at];
            bytes[at] = (uint8_t)random;
        }
        bytes[length - 1] = (uint8_t)(random >> 8);
        window[slot] = bytes;
        lengths[slot] = length;
        heap_drop(old);
    }
    worker->checksum = checksum;
    worker->allocations = arrays + 1;
    return NULL;
}

/* fullgc and fullgc-graph */

struct big {
    struct big *left, *right, *parent, *other;
    uint64_t value, depth;
};

struct builder {
    uint64_t generator;
    struct big **index; /* the nodes in order of allocation; NULL if they are not wanted */
    uint64_t indexed;
};

static struct big *build_subtree(struct builder *builder, struct big *parent, int depth) {
    struct big *node = checked(heap_uncleared_object(sizeof *node));
    *node = (struct big){NULL, NULL, parent, node, next_random(&builder->generator), depth};
    if (builder->index)
        builder->index[builder->indexed++] = node;
    if (depth > 0) {
        node->left = build_subtree(builder, node, depth - 1);
        node->right = build_subtree(builder, node, depth - 1);
    }
    return node;
}

static struct big *build_heap(int depth, bool is_graph) {
    /* From malloc, or a stale pointer to the index would have the collector mark from it. */
    struct big **index = is_graph ? checked(reallocarray(NULL, nodes_in_tree(depth), sizeof *index)) : NULL;
    struct builder builder = {.generator = 1, .index = index};
    struct big *root = build_subtree(&builder, NULL, depth);
    for (uint64_t i = 0; index && i < builder.indexed; i++)
        index[i]->other = index[high_half_below(next_random(&builder.generator), builder.indexed)];
    free(index);
    return root;
}

static uint64_t mix_subtree(const struct big *node, uint64_t checksum) {
    uint64_t parent_value = node->parent ? node->parent->value : 0;
    checksum = mix(checksum, node->value + node->depth + node->other->value + parent_value);
    return node->left ? mix_subtree(node->right, mix_subtree(node->left, checksum)) : checksum;
}

static void time_collections(struct worker *leader, bool is_graph) {
    int depth = (int)sized(leader, 14, 23);
    leader->table = build_heap(depth, is_graph);
    for (int i = 0; i < TIMED_COLLECTIONS; i++) {
        uint64_t start_ns = now_ns();
        heap_collect();
        leader->full_collection_ms[i] = seconds_since(start_ns) * 1e3;
    }
    leader->checksum = mix_subtree(leader->table, 0);
    leader->allocations = nodes_in_tree(depth) + is_graph;
}

/* splay, which frees nothing by hand */

#ifdef ON_BOEHM
struct splay_node {
    struct splay_node *left, *right;
    void *payload;
    uint64_t key;
};

static inline struct splay_node *splay_new_node(struct worker *worker) {
    (void)worker;
    return checked(heap_cleared_references(sizeof(struct splay_node) / sizeof(void *)));
}

static inline void *splay_new_text(struct worker *worker, uint64_t key) {
    (void)worker;
    uint64_t *text = checked(heap_cleared_bytes(48));
    *text = key;
    return text;
}

#define splay_store(worker, slot, node) (*(slot) = (node))
#define splay_report(worker, done, total)
#include "bench/workloads/splay_tree.h"

static void *replace_keys(void *argument) {
    struct worker *worker = argument;
    splay_run(worker, sized(worker, 400, 10000) / worker->threads + 1,
              sized(worker, 4000, 400000) / worker->threads);
    return NULL;
}
#endif

/* The program */

static void run_workload(struct worker *leader, const char *name) {
    if (strcmp(name, "churn") == 0)
        fork_and_join(leader, churn);
    else if (strcmp(name, "trees") == 0)
        trees(leader);
    else if (strcmp(name, "gcbench") == 0)
        fork_and_join(leader, gcbench);
    else if (strcmp(name, "cache") == 0)
        fork_and_join(leader, cache);
    else if (strcmp(name, "large") == 0)
        fork_and_join(leader, large);
#ifdef ON_BOEHM
    else if (strcmp(name, "splay") == 0)
        fork_and_join(leader, replace_keys);
#endif
    else if (HAS_COLLECTOR && strcmp(name, "fullgc") == 0)
        time_collections(leader, false);
    else if (HAS_COLLECTOR && strcmp(name, "fullgc-graph") == 0)
        time_collections(leader, true);
    else
        fail(2, "this peer has no such workload");
}

static void print_result(const struct worker *leader, double wall_s) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"checksum\":\"%016" PRIx64 "\",\"allocs\":%" PRIu64 ",\"wall_s\":%f,\"max_rss_mib\":%f",
           leader->checksum, leader->allocations, wall_s, (double)usage.ru_maxrss / 1024);
    const double *full_ms = leader->full_collection_ms;
    if (full_ms[0] > 0)
        printf(",\"full_ms\":[%f,%f,%f]", full_ms[0], full_ms[1], full_ms[2]);
    puts("}");
}

int main(int argc, char **argv) {
    char *end = NULL;
    unsigned long threads = argc == 4 ? strtoul(argv[2], &end, 10) : 0;
    if (threads < 1 || threads > MAX_THREADS || *end ||
        (strcmp(argv[3], "small") != 0 && strcmp(argv[3], "std") != 0))
        fail(2, "usage: PEER WORKLOAD THREADS small|std, with 1 to 64 threads");

    heap_start();
    static struct worker leader;
    leader = (struct worker){.is_small = strcmp(argv[3], "small") == 0, .threads = threads};
    uint64_t start_ns = now_ns();
    run_workload(&leader, argv[1]);
    print_result(&leader, seconds_since(start_ns));
    return 0;
}
