/* The fixed costs of a heap, and of a collection. */
#include "bench/micro/fixture.h"

namespace {

/* With a neighbour, the threads that heaps share are already there. */
void heap_lifetime(benchmark::State &state) {
    harrow_heap *neighbour = state.range(0) ? harrow_create(nullptr, nullptr) : nullptr;
    for ([[maybe_unused]] auto iteration : state) {
        const Heap heap;
        benchmark::DoNotOptimize(heap.new_node());
    }
    harrow_destroy(neighbour);
}
BENCHMARK(heap_lifetime)->ArgName("neighbours")->Arg(0)->Arg(1)->UseRealTime()->Unit(benchmark::kMicrosecond);

void collect_tiny_heap(benchmark::State &state) {
    const Heap heap;
    Node *tree = heap.new_tree(state.range(0));
    for ([[maybe_unused]] auto iteration : state) {
        heap.plant_tree(&tree->left->left, 3);
        heap.collect(HARROW_MAX_GENERATION);
    }
    benchmark::DoNotOptimize(tree);
}
BENCHMARK(collect_tiny_heap)->ArgName("depth")->Arg(8)->Arg(11)->UseRealTime()->Unit(benchmark::kMicrosecond);

} // namespace
