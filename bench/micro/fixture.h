/* A heap with the calling thread attached, and the node that the microbenchmarks are made of. C++ only.
 * One thread uses a Heap, and destroys it. Another reaches the same heap through a Heap of its own. */
#ifndef BENCH_MICRO_FIXTURE_H
#define BENCH_MICRO_FIXTURE_H

#include <benchmark/benchmark.h>
#include <cstdio>
#include <cstdlib>
#include <harrow/harrow.h>
#include <string>

struct Node {
    harrow_object header;
    Node *left;
    Node *right;
};

class Heap {
  public:
    /* `gen0_size` fixes the gen0 budget, and `server_heaps` chooses the server backend with so many heaps.
     * Everything else comes from HARROW_<Name>, as in any program. */
    explicit Heap(const char *gen0_size = nullptr, int64_t server_heaps = 0) {
        harrow_error error{"out of memory"};
        harrow_config *config = harrow_config_new();
        require(config && (!gen0_size || harrow_config_set(config, "Gen0Size", gen0_size, &error)),
                error.message);
        if (server_heaps)
            require(harrow_config_set(config, "Server", "true", &error) &&
                        harrow_config_set(config, "HeapCount", std::to_string(server_heaps).c_str(), &error),
                    error.message);
        heap = harrow_create(config, &error);
        harrow_config_free(config);
        require(heap, error.message);

        const size_t references[] = {offsetof(Node, left), offsetof(Node, right)};
        harrow_type_spec spec = {};
        spec.size = sizeof spec, spec.name = "Node", spec.bytes = sizeof(Node);
        spec.reference_offsets = references, spec.reference_count = 2;
        node_type = harrow_define_type(heap, &spec, &error);
        require(node_type, error.message);
        attach();
    }

    /* Attaches the calling thread to the heap of `owner`, which must outlive this. */
    explicit Heap(const Heap *owner) : heap(owner->heap), node_type(owner->node_type), is_owner(false) {
        attach();
    }

    ~Heap() {
        harrow_detach(thread);
        if (is_owner)
            harrow_destroy(heap);
    }

    Heap(const Heap &) = delete;
    Heap &operator=(const Heap &) = delete;

    Node *new_node() const {
        return static_cast<Node *>(allocated(harrow_new(thread, node_type)));
    }

    void *new_array(const harrow_type *type, size_t length) const {
        return allocated(harrow_new_array(thread, type, length));
    }

    Node *new_tree(int64_t depth) const {
        Node *left = depth > 0 ? new_tree(depth - 1) : nullptr;
        Node *right = depth > 0 ? new_tree(depth - 1) : nullptr;
        Node *node = new_node();
        node->left = left;
        node->right = right;
        return node;
    }

    /* Not inlined, so that no node is left in a register to be pinned. */
    __attribute__((noinline)) void plant_tree(Node **slot, int64_t depth) const {
        Node *tree = new_tree(depth);
        harrow_store(thread, slot, tree);
    }

    /* In the large-object space, and so in gen2 although the stack pins it. */
    Node **new_old_slots(size_t count = old_slot_count) const {
        return static_cast<Node **>(harrow_elements(new_array(harrow_reference_array_type(heap), count)));
    }

    void collect(int generation) const {
        harrow_collect(thread, generation, HARROW_COLLECT_FORCED);
    }

    void make_all_old() const {
        for (int i = 0; i <= HARROW_MAX_GENERATION; i++)
            collect(HARROW_MAX_GENERATION);
    }

    static void require(bool condition, const char *message) {
        if (!condition) {
            std::fprintf(stderr, "harrow-micro: %s\n", message);
            std::exit(EXIT_FAILURE);
        }
    }

    static constexpr size_t old_slot_count = 65536;
    harrow_heap *heap;
    harrow_thread *thread;

  private:
    void attach() {
        thread = harrow_attach(heap, HARROW_ATTACH_CONSERVATIVE);
        require(thread, "cannot attach to the heap");
    }

    void *allocated(void *object) const {
        if (!object)
            require(false, harrow_last_error(thread));
        return object;
    }

    const harrow_type *node_type;
    bool is_owner = true;
};

inline int64_t nodes_in_tree(int64_t depth) {
    return (int64_t{2} << depth) - 1;
}

#endif
