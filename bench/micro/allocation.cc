/* The cost of one short-lived allocation, with its share of collections, beside malloc and free, which in
 * this executable are jemalloc's. One thread. */
#include "bench/micro/fixture.h"

namespace {

void allocate_object(benchmark::State &state) {
    const Heap heap;
    for ([[maybe_unused]] auto iteration : state)
        benchmark::DoNotOptimize(heap.new_node());
}
BENCHMARK(allocate_object);

void malloc_and_free_object(benchmark::State &state) {
    for ([[maybe_unused]] auto iteration : state) {
        void *object = std::malloc(sizeof(Node));
        benchmark::DoNotOptimize(object);
        std::free(object);
    }
}
BENCHMARK(malloc_and_free_object);

void allocate_bytes(benchmark::State &state) {
    const Heap heap;
    const harrow_type *type = harrow_byte_array_type(heap.heap);
    const auto length = static_cast<size_t>(state.range(0));
    for ([[maybe_unused]] auto iteration : state)
        benchmark::DoNotOptimize(heap.new_array(type, length));
    state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(allocate_bytes)->RangeMultiplier(16)->Range(16, 1 << 20);

/* calloc, because Harrow's arrays are zeroed too. */
void calloc_and_free_bytes(benchmark::State &state) {
    const auto length = static_cast<size_t>(state.range(0));
    for ([[maybe_unused]] auto iteration : state) {
        void *bytes = std::calloc(1, length);
        benchmark::DoNotOptimize(bytes);
        std::free(bytes);
    }
    state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(calloc_and_free_bytes)->RangeMultiplier(16)->Range(16, 1 << 20);

} // namespace
