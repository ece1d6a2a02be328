/* The splay workload itself, for Harrow and for the C peers: keys come and go in a splay tree, each with a
 * payload of 95 objects. So nearly everything outlives the young generations and then dies, and old objects
 * are written all the time. A tree belongs to one thread.
 *
 * Whoever includes this first defines `struct splay_node`, with `left`, `right`, `payload` and `key`, and
 * the functions splay_new_node, splay_new_text, splay_store and splay_report. */
#ifndef BENCH_WORKLOADS_SPLAY_TREE_H
#define BENCH_WORKLOADS_SPLAY_TREE_H

#include "bench/workloads/arithmetic.h"

enum { SPLAY_PAYLOAD_DEPTH = 5, SPLAY_OBJECTS_PER_KEY = 1 + 63 + 32 };

static struct splay_node *splay_payload(struct worker *worker, int depth, uint64_t key) {
    void *left = depth ? (void *)splay_payload(worker, depth - 1, key) : splay_new_text(worker, key);
    struct splay_node *right = depth ? splay_payload(worker, depth - 1, key + 1) : NULL;
    struct splay_node *node = splay_new_node(worker);
    node->left = depth ? left : NULL, node->payload = depth ? NULL : left;
    node->right = right, node->key = key;
    return node;
}

static struct splay_node **splay_child(struct splay_node *node, bool is_right) {
    return is_right ? &node->right : &node->left;
}

/* Top down. Returns the new root, which has the key or else its neighbour. */
static struct splay_node *splay(struct worker *worker, struct splay_node *root, uint64_t key) {
    struct splay_node *sides[2] = {NULL, NULL},
                      *ends[2] = {NULL, NULL}; /* the greater keys, and the lesser */
    while (root->key != key) {
        bool goes_right = key > root->key;
        struct splay_node *next = *splay_child(root, goes_right);
        if (next && next->key != key && (key > next->key) == goes_right) {
            splay_store(worker, splay_child(root, goes_right), *splay_child(next, !goes_right));
            splay_store(worker, splay_child(next, !goes_right), root);
            root = next, next = *splay_child(root, goes_right);
        }
        if (!next)
            break;
        if (ends[goes_right])
            splay_store(worker, splay_child(ends[goes_right], goes_right), root);
        else
            sides[goes_right] = root;
        ends[goes_right] = root, root = next;
    }
    for (int side = 0; side < 2; side++) {
        if (!ends[side])
            continue;
        splay_store(worker, splay_child(ends[side], side), *splay_child(root, !side));
        splay_store(worker, splay_child(root, !side), sides[side]);
    }
    return root;
}

static struct splay_node *splay_insert(struct worker *worker, struct splay_node *root, uint64_t key) {
    struct splay_node *payload = splay_payload(worker, SPLAY_PAYLOAD_DEPTH, key),
                      *node = splay_new_node(worker);
    node->payload = payload, node->key = key;
    if (!root)
        return node;
    root = splay(worker, root, key);
    bool is_greater = key > root->key;
    splay_store(worker, splay_child(node, !is_greater), root);
    splay_store(worker, splay_child(node, is_greater), *splay_child(root, is_greater));
    splay_store(worker, splay_child(root, is_greater), NULL);
    return node;
}

/* Removes a key that is near `key`. */
static struct splay_node *splay_remove(struct worker *worker, struct splay_node *root, uint64_t key) {
    root = splay(worker, root, key);
    worker->checksum = mix(worker->checksum, root->key + ((struct splay_node *)root->payload)->right->key);
    if (!root->left)
        return root->right;
    struct splay_node *successor = splay(worker, root->left, UINT64_MAX);
    splay_store(worker, &successor->right, root->right);
    return successor;
}

static void splay_run(struct worker *worker, uint64_t keys, uint64_t replacements) {
    uint64_t generator = worker->index + 1;
    struct splay_node *root = NULL;
    for (uint64_t i = 0; i < keys + replacements; i++) {
        root = splay_insert(worker, root, next_random(&generator));
        if (i >= keys)
            root = splay_remove(worker, root, next_random(&generator));
        splay_report(worker, i, keys + replacements);
    }
    worker->allocations += (keys + replacements) * SPLAY_OBJECTS_PER_KEY;
}

#endif
