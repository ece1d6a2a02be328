// Uses all of harrow.hpp, and exits with 0 if objects live for just as long as their scopes.
#include <harrow/harrow.hpp>

#include <thread>

int main() {
    harrow::heap heap(harrow_create(nullptr, nullptr));
    harrow::attachment attachment(harrow_attach(heap.get(), HARROW_ATTACH_EXACT));
    harrow_thread *thread = attachment.get();
    auto collect_elsewhere = [&] {
        harrow::blocking_region waiting(thread);
        std::thread([&] {
            harrow::attachment other(harrow_attach(heap.get(), HARROW_ATTACH_EXACT));
            harrow_collect(other.get(), HARROW_MAX_GENERATION, HARROW_COLLECT_COMPACTING);
        }).join();
    };

    harrow::handle<harrow_array> weak;
    {
        harrow::root<harrow_array> bytes(thread);
        bytes = static_cast<harrow_array *>(harrow_new_array(thread, harrow_byte_array_type(heap.get()), 7));
        weak = harrow::handle<harrow_array>(thread, bytes.get(), HARROW_HANDLE_SHORT_WEAK);
        collect_elsewhere();
        if (!weak || weak.get() != bytes.get() || bytes->length != 7)
            return 1;
        harrow::value_root value(thread, reinterpret_cast<uintptr_t>(bytes.get()));
        bytes = nullptr;
        collect_elsewhere();
        if (value.get() != reinterpret_cast<uintptr_t>(weak.get()))
            return 3;
    }
    collect_elsewhere();
    return weak.get() == nullptr ? 0 : 2;
}
