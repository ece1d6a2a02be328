/* The length of one collection, by the size of the tree that survives it. Items are surviving objects.
 * Times are wall times, since the server backend collects on other threads. */
#include "bench/micro/fixture.h"

namespace {

/* Large enough that building a tree starts no collection, so all of it is still in gen0. */
constexpr const char *roomy_gen0_size = "64MB";

void collect_young(benchmark::State &state) {
    const Heap heap(roomy_gen0_size);
    Node **slots = heap.new_old_slots();
    for ([[maybe_unused]] auto iteration : state) {
        state.PauseTiming();
        harrow_store(heap.thread, slots, nullptr);
        heap.collect(1); /* or the dead trees would fill gen1, and the timed collection would include it */
        heap.plant_tree(slots, state.range(0));
        state.ResumeTiming();
        heap.collect(0);
    }
    harrow_keep_alive(slots);
    state.SetItemsProcessed(state.iterations() * nodes_in_tree(state.range(0)));
}
BENCHMARK(collect_young)
    ->ArgName("depth")
    ->DenseRange(0, 18, 6)
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

/* Once the tree is in gen2 and nothing is dead, a full collection has little to do but mark. */
void mark_old(benchmark::State &state) {
    const Heap heap;
    Node **slots = heap.new_old_slots();
    heap.plant_tree(slots, state.range(0));
    heap.make_all_old();
    for ([[maybe_unused]] auto iteration : state)
        heap.collect(HARROW_MAX_GENERATION);
    harrow_keep_alive(slots);
    state.SetItemsProcessed(state.iterations() * nodes_in_tree(state.range(0)));
}
BENCHMARK(mark_old)->ArgName("depth")->DenseRange(13, 21, 4)->UseRealTime()->Unit(benchmark::kMicrosecond);

} // namespace
