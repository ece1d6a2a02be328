/* Prints the layouts and constants that a program compiled against 0.1.0 has built in, as the headers on the
 * include path give them. ENUMERATORS names a file with a CONSTANT for each enumerator of the release. */
#include <harrow/harrow.h>
#include <stdio.h>

#define CONSTANT(name) printf(#name " = %ld\n", (long)(name))
#define FIELD(tag, field)                                                                                    \
    printf(#tag "." #field ": %zu bytes at %zu\n", sizeof((struct tag *)0)->field,                           \
           offsetof(struct tag, field))

/* Programs allocate these, and do not say how large they are. */
static void print_fixed_structs(void) {
    CONSTANT(sizeof(harrow_error));
    FIELD(harrow_error, message);

    CONSTANT(sizeof(harrow_histogram_row));
    FIELD(harrow_histogram_row, type);
    FIELD(harrow_histogram_row, objects);
    FIELD(harrow_histogram_row, bytes);

    CONSTANT(sizeof(harrow_object));
    FIELD(harrow_object, type);

    CONSTANT(sizeof(harrow_array));
    FIELD(harrow_array, type);
    FIELD(harrow_array, length);
    FIELD(harrow_array, reserved);

    CONSTANT(sizeof(harrow_frame));
    FIELD(harrow_frame, outer);
    FIELD(harrow_frame, slots);
    FIELD(harrow_frame, count);
}

/* The inline functions read these. They may grow at the end. */
static void print_inline_structs(void) {
    FIELD(harrow_inline_type, element_bytes);
    FIELD(harrow_inline_type, flags);
    FIELD(harrow_inline_type, base_bytes);
    FIELD(harrow_inline_type, object_bytes);
    FIELD(harrow_inline_type, array_length_bound);

    FIELD(harrow_inline_state, generations);
    FIELD(harrow_inline_state, cards);
    FIELD(harrow_inline_state, heap_base);
    FIELD(harrow_inline_state, heap_bytes);
    FIELD(harrow_inline_state, frames);
    FIELD(harrow_inline_state, stop_requested);
    FIELD(harrow_inline_state, watching_writes);
    FIELD(harrow_inline_state, next);
    FIELD(harrow_inline_state, limit);
}

/* These begin with their size, and may grow at the end. */
static void print_growing_structs(void) {
    FIELD(harrow_stats, size);
    FIELD(harrow_stats, server);
    FIELD(harrow_stats, heaps);
    FIELD(harrow_stats, collections);
    FIELD(harrow_stats, background_collections);
    FIELD(harrow_stats, pauses);
    FIELD(harrow_stats, pause_total_ns);
    FIELD(harrow_stats, pause_max_ns);
    FIELD(harrow_stats, throttle_total_ns);
    FIELD(harrow_stats, allocated_bytes);
    FIELD(harrow_stats, generation_bytes);
    FIELD(harrow_stats, large_bytes);
    FIELD(harrow_stats, pinned_space_bytes);
    FIELD(harrow_stats, budget_bytes);
    FIELD(harrow_stats, committed_bytes);
    FIELD(harrow_stats, peak_committed_bytes);
    FIELD(harrow_stats, limit_bytes);
    FIELD(harrow_stats, memory_total_bytes);
    FIELD(harrow_stats, memory_used_bytes);
    FIELD(harrow_stats, pressure_bytes);
    FIELD(harrow_stats, finalizers_pending);
    FIELD(harrow_stats, running_finalizer);
    FIELD(harrow_stats, running_finalizer_ns);

    FIELD(harrow_collection_info, size);
    FIELD(harrow_collection_info, index);
    FIELD(harrow_collection_info, generation);
    FIELD(harrow_collection_info, background);
    FIELD(harrow_collection_info, compacted);
    FIELD(harrow_collection_info, reason);
    FIELD(harrow_collection_info, pause_ns);
    FIELD(harrow_collection_info, before_bytes);
    FIELD(harrow_collection_info, after_bytes);
    FIELD(harrow_collection_info, fragmented_bytes);
    FIELD(harrow_collection_info, survived_bytes);
    FIELD(harrow_collection_info, committed_bytes);
    FIELD(harrow_collection_info, pinned_objects);
    FIELD(harrow_collection_info, finalizers_pending);

    FIELD(harrow_type_spec, size);
    FIELD(harrow_type_spec, name);
    FIELD(harrow_type_spec, bytes);
    FIELD(harrow_type_spec, reference_offsets);
    FIELD(harrow_type_spec, reference_count);
    FIELD(harrow_type_spec, flags);
    FIELD(harrow_type_spec, finalizer);
    FIELD(harrow_type_spec, finalizer_data);
}

int main(void) {
    CONSTANT(HARROW_INLINE_ABI);
    CONSTANT(HARROW_MAX_GENERATION);
#ifdef ENUMERATORS
#include ENUMERATORS
#endif
    print_fixed_structs();
    print_inline_structs();
    print_growing_structs();
    return 0;
}
