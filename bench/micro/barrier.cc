/* The cost of one reference store on each inline path of the write barrier, beside a plain store.
 * Nothing is allocated while timing, so no object changes generation. One thread. */
#include "bench/micro/fixture.h"

namespace {

void time_stores(benchmark::State &state, const Heap &heap, void *slot, const void *value) {
    for ([[maybe_unused]] auto iteration : state) {
        harrow_store(heap.thread, slot, value);
        benchmark::ClobberMemory();
    }
}

void store_without_barrier(benchmark::State &state) {
    const Heap heap;
    Node *node = heap.new_node();
    for ([[maybe_unused]] auto iteration : state) {
        node->left = node;
        benchmark::ClobberMemory();
    }
}
BENCHMARK(store_without_barrier);

void store_young_into_young(benchmark::State &state) {
    const Heap heap;
    Node *node = heap.new_node();
    time_stores(state, heap, &node->left, node);
}
BENCHMARK(store_young_into_young);

void store_old_into_old(benchmark::State &state) {
    const Heap heap;
    const void *old = heap.new_array(harrow_reference_array_type(heap.heap), Heap::old_slot_count);
    time_stores(state, heap, heap.new_old_slots(), old);
}
BENCHMARK(store_old_into_old);

/* Only the first store marks the card; the rest find it marked. */
void store_young_into_old(benchmark::State &state) {
    const Heap heap;
    Node **slots = heap.new_old_slots();
    time_stores(state, heap, slots, heap.new_node());
}
BENCHMARK(store_young_into_old);

} // namespace
