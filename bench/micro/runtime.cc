/* What a language runtime pays besides allocation: owning memory from malloc, which in this executable is
 * jemalloc's, and entering the heap as a library. One thread. */
#include "bench/micro/fixture.h"

namespace {

struct Owner {
    harrow_object header;
    void *memory;
};

enum { OWNED_BYTES = 64 };

void *new_memory() {
    char *memory = static_cast<char *>(std::malloc(OWNED_BYTES));
    Heap::require(memory, "out of memory");
    *memory = 1;
    benchmark::DoNotOptimize(memory);
    return memory;
}

void own_and_release(benchmark::State &state) {
    const Heap heap;
    harrow_type_spec spec = {};
    spec.size = sizeof spec, spec.name = "Owner", spec.bytes = sizeof(Owner);
    spec.release = std::free, spec.resource_offset = offsetof(Owner, memory);
    const harrow_type *type = harrow_define_type(heap.heap, &spec, nullptr);
    Heap::require(type, harrow_last_error(nullptr));
    for ([[maybe_unused]] auto iteration : state) {
        auto *owner = static_cast<Owner *>(harrow_new(heap.thread, type));
        Heap::require(owner, "out of memory");
        owner->memory = new_memory();
    }
}
BENCHMARK(own_and_release);

void own_and_free_at_once(benchmark::State &state) {
    for ([[maybe_unused]] auto iteration : state)
        std::free(new_memory());
}
BENCHMARK(own_and_free_at_once);

void enter_and_leave(benchmark::State &state) {
    harrow_heap *heap = harrow_create(nullptr, nullptr);
    Heap::require(heap, harrow_last_error(nullptr));
    for ([[maybe_unused]] auto iteration : state) {
        harrow_entry entry;
        benchmark::DoNotOptimize(harrow_enter(heap, HARROW_ATTACH_CONSERVATIVE, &entry));
        harrow_leave(&entry);
    }
    harrow_destroy(heap);
}
BENCHMARK(enter_and_leave);

} // namespace
