/* What the threads of a program, and the workers of a pause, pay for the things that they share. Every case
 * runs on the server backend, with from one heap to one for each processor. Times are wall times. */
#include "bench/micro/fixture.h"

#include <algorithm>
#include <vector>

extern "C" {
#include "os/atomics.h"
#include "os/threads.h"
}

namespace {

void on_each_count(benchmark::internal::Benchmark *family) {
    processor_set usable;
    process_read_processors(&usable);
    int processors = static_cast<int>(processor_set_count(&usable));
    for (int count = 1; count < 2 * processors; count *= 2)
        family->Arg(std::min(count, processors));
    family->ArgName("heaps")->UseRealTime();
}

/* Runs `lead` on this thread, and `follow` on a new one for each further heap. Google Benchmark's own threads
 * will not do: they wait for each other outside a blocking region, where they would hold up a pause. */
template <typename Lead, typename Follow>
void run_threads(const benchmark::State &state, const Heap &heap, Lead lead, Follow follow) {
    auto attach_and_follow = [&] { follow(Heap(&heap)); };
    thread_body *body = [](void *closure) -> void * {
        (*static_cast<decltype(attach_and_follow) *>(closure))();
        return nullptr;
    };
    std::vector<thread_id> threads(state.range(0) - 1);
    for (thread_id &thread : threads)
        Heap::require(thread_start(&thread, body, &attach_and_follow) == 0, "cannot start a thread");
    lead(heap);
    harrow_blocking_begin(heap.thread);
    for (thread_id thread : threads)
        thread_join(thread);
    harrow_blocking_end(heap.thread);
}

/* ---- Threads of the program ---- */

/* An iteration is one operation on every thread, so its time stays the same if the operation scales. */
template <typename Operation>
void time_on_all(benchmark::State &state, const Heap &heap, Operation operation) {
    const auto repeat = [&](const Heap &own) {
        for (benchmark::IterationCount i = 0; i < state.max_iterations; i++)
            operation(own);
    };
    while (state.KeepRunningBatch(state.max_iterations))
        run_threads(state, heap, repeat, repeat);
    state.SetItemsProcessed(state.iterations() * state.range(0));
}

void time_arrays(benchmark::State &state, const char *gen0_size, size_t length) {
    const Heap heap(gen0_size, state.range(0));
    const harrow_type *type = harrow_byte_array_type(heap.heap);
    time_on_all(state, heap, [=](const Heap &own) { benchmark::DoNotOptimize(own.new_array(type, length)); });
}

/* A thread needs a new span every few arrays, and meets a spent budget every hundred or so. */
void shared_spans(benchmark::State &state) {
    time_arrays(state, "256KB", 2048);
}
BENCHMARK(shared_spans)->Apply(on_each_count);

/* Just over the default LOHThreshold, where zeroing hides least of the rest. */
void shared_large(benchmark::State &state) {
    time_arrays(state, nullptr, 86000);
}
BENCHMARK(shared_large)->Apply(on_each_count);

void shared_handles(benchmark::State &state) {
    const Heap heap(nullptr, state.range(0));
    Node *node = heap.new_node();
    time_on_all(state, heap, [=](const Heap &own) {
        harrow_handle *handle = harrow_handle_new(own.thread, HARROW_HANDLE_STRONG, node);
        Heap::require(handle, "no memory for a handle");
        harrow_handle_free(handle);
    });
}
BENCHMARK(shared_handles)->Apply(on_each_count);

/* ---- Pauses ---- */

/* Without the yield, two threads that meet on one processor would each spin away a whole time slice. */
void idle(const Heap &own) {
    harrow_safepoint(own.thread);
    thread_yield();
}

/* An iteration lasts until every thread has run again, or the next pause would find them still stopped.
 *
 * The leader collects an empty gen0 alone. A full collection gets a worker for every `least_work_bytes` that
 * may hold references (core/policy/plan.c), so an array of nulls wakes the gang and gives it little to do. */
void shared_pause(benchmark::State &state, int generation) {
    constexpr size_t slots_per_worker = (256 << 10) / sizeof(Node *);
    const Heap heap(nullptr, state.range(0));
    Node **nulls = heap.new_old_slots(state.range(0) * slots_per_worker);
    int64_t round = 0, answers = 0; /* atomic, as is the next */
    bool is_over = false;
    const auto await_followers = [&] {
        for (int64_t due = (add_relaxed(&round, 1) + 1) * (state.range(0) - 1); load_relaxed(&answers) < due;)
            idle(heap);
    };
    const auto lead = [&](const Heap &own) {
        await_followers();
        for ([[maybe_unused]] auto iteration : state) {
            own.collect(generation);
            await_followers();
        }
        store_relaxed(&is_over, true);
    };
    run_threads(state, heap, lead, [&](const Heap &own) {
        for (int64_t answered = 0; !load_relaxed(&is_over); idle(own))
            if (answered < load_relaxed(&round))
                answered++, add_relaxed(&answers, 1);
    });
    harrow_keep_alive(nulls);
}
BENCHMARK_CAPTURE(shared_pause, leader, 0)->Apply(on_each_count)->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(shared_pause, gang, HARROW_MAX_GENERATION)
    ->Apply(on_each_count)
    ->Unit(benchmark::kMicrosecond);

/* One worker finds the root, and the others have only what they steal. Items are marked objects. */
void shared_tree(benchmark::State &state) {
    constexpr int64_t depth = 20;
    const Heap heap(nullptr, state.range(0));
    Node **root = heap.new_old_slots();
    heap.plant_tree(root, depth);
    heap.make_all_old();
    for ([[maybe_unused]] auto iteration : state)
        heap.collect(HARROW_MAX_GENERATION);
    harrow_keep_alive(root);
    state.SetItemsProcessed(state.iterations() * nodes_in_tree(depth));
}
BENCHMARK(shared_tree)->Apply(on_each_count)->Unit(benchmark::kMicrosecond);

/* All cards lead to one young node, so there is next to nothing to copy. Items are slots. */
void shared_cards(benchmark::State &state) {
    constexpr size_t slot_count = 1 << 20, stride = 16;
    const Heap heap(nullptr, state.range(0));
    Node **slots = heap.new_old_slots(slot_count);
    for ([[maybe_unused]] auto iteration : state) {
        state.PauseTiming();
        const Node *young = heap.new_node();
        for (size_t i = 0; i < slot_count; i += stride)
            harrow_store(heap.thread, &slots[i], young);
        state.ResumeTiming();
        heap.collect(0);
    }
    harrow_keep_alive(slots);
    state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(slot_count));
}
BENCHMARK(shared_cards)->Apply(on_each_count)->Unit(benchmark::kMicrosecond);

} // namespace
