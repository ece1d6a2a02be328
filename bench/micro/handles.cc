/* What dependent handles cost a collection. Times are wall times, as in collection.cc. */
#include "bench/micro/fixture.h"

namespace {

harrow_handle *new_dependent_handle(const Heap &heap, Node *key) {
    harrow_handle *handle = harrow_handle_new(heap.thread, HARROW_HANDLE_DEPENDENT, key);
    if (!handle)
        std::abort();
    return handle;
}

/* Not inlined, like the next, so that no node is left in a register to be pinned. */
__attribute__((noinline)) void add_pairs(const Heap &heap, Node **keys, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        Node *key = heap.new_node();
        key->left = *keys;
        harrow_store(heap.thread, keys, key);
        harrow_handle_set_dependent(new_dependent_handle(heap, key), heap.new_node());
    }
}

/* Each link's dependent is the key of the link made before it. Only the last made has a rooted key. */
__attribute__((noinline)) void add_chain(const Heap &heap, Node **first_key, int64_t links) {
    harrow_store(heap.thread, first_key, heap.new_node());
    for (int64_t i = 0; i < links; i++) {
        Node *key = heap.new_node();
        harrow_handle_set_dependent(new_dependent_handle(heap, key), *first_key);
        harrow_store(heap.thread, first_key, key);
    }
}

/* Gen0 is empty, so this is the least pause there is, and the handles' share of it is at its largest. */
void handles_old(benchmark::State &state) {
    const Heap heap;
    Node **slots = heap.new_old_slots();
    add_pairs(heap, slots, state.range(0));
    heap.make_all_old();
    for ([[maybe_unused]] auto iteration : state)
        heap.collect(0);
    harrow_keep_alive(slots);
}
BENCHMARK(handles_old)
    ->ArgName("handles")
    ->Arg(0)
    ->Arg(1000000)
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

/* Items are links, so their rate is constant if the time is linear. */
void handles_chain(benchmark::State &state) {
    const Heap heap;
    Node **slots = heap.new_old_slots();
    add_chain(heap, slots, state.range(0));
    heap.make_all_old();
    for ([[maybe_unused]] auto iteration : state)
        heap.collect(HARROW_MAX_GENERATION);
    harrow_keep_alive(slots);
    state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(handles_chain)
    ->ArgName("links")
    ->Arg(25000)
    ->Arg(50000)
    ->Arg(100000)
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

} // namespace
