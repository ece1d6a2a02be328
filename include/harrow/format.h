/* Heaps for a runtime that has values and objects of its own design. docs/porting.md is the tutorial. */
#ifndef HARROW_FORMAT_H
#define HARROW_FORMAT_H

#include <harrow/config.h>
#include <harrow/object.h>

HARROW_BEGIN_DECLS

enum harrow_format_flags {
    /* Objects are 8 bytes smaller. They have no identity hash and types have no finalizer (but see
     * harrow_guard), and a pointer just past an object's end does not keep it alive. */
    HARROW_FORMAT_NO_HEADER = 1 << 0,
};

/* What a value slot (object.h) holds is a reference if it has the prefix, if its tag is one of
 * `reference_tags`, and if its address is in the heap. When the object moves, the other bits stay. */
typedef struct harrow_tagging {
    uint64_t address_mask; /* consecutive bits from bit 3 up; 0 for no tags */
    uint64_t prefix_mask;  /* value & prefix_mask must be prefix */
    uint64_t prefix;
    unsigned tag_shift;      /* the tag's lowest bit */
    unsigned tag_bits;       /* 0 to 6 */
    uint64_t reference_tags; /* bit n for tag n; not used if there are no tag_bits */
} harrow_tagging;

typedef enum harrow_tag_meaning {
    HARROW_TAG_NO_REFERENCE, /* the slot may hold any bits, which are left alone */
    HARROW_TAG_REFERENCE,
    HARROW_TAG_NEVER_WEAK, /* a reference that is strong even in a weak slot or as a key, like Lua's strings
                            */
} harrow_tag_meaning;

/* For slots whose tag is a byte apart from their address (harrow_slot). Change the two with no safepoint
 * between, and store the address with the barrier. */
typedef struct harrow_tag_bytes {
    const uint8_t *meanings; /* a harrow_tag_meaning for each of the 256; copied */
    uint8_t cleared;         /* the tag that a short weak slot or a dependent gets when it is cleared */
    uint8_t dead_key;        /* and that any other weak slot gets; neither may mean a reference */
} harrow_tag_bytes;

/* All zeroes is the format of harrow_create, in which a value slot is the same as a pointer slot. */
typedef struct harrow_format {
    size_t size;
    unsigned flags;
    harrow_tagging values;
    harrow_tag_bytes tag_bytes;
} harrow_format;

/* As harrow_create. */
HARROW_API harrow_heap *harrow_create_with_format(const harrow_config *config, const harrow_format *format,
                                                  harrow_error *error);

/* ---- Barriers ---- */

/* harrow_store, for a value that is not of a pointer type. */
HARROW_INLINE void harrow_store_value(harrow_thread *thread, void *slot, uint64_t value) {
    harrow_store(thread, slot, (const void *)(uintptr_t)value);
}

/* The same for a slot that `owner`'s trace callback reports, which may lie outside the heap. */
HARROW_INLINE void harrow_store_owned(harrow_thread *thread, const void *owner, void *slot, uint64_t value) {
    const struct harrow_inline_state *state = harrow_inline_state_of(thread);
    __atomic_store_n((harrow_any_slot *)slot, (const void *)(uintptr_t)value, __ATOMIC_RELAXED);
    harrow_inline_barrier(thread, (uintptr_t)slot - state->heap_base < state->heap_bytes ? slot : owner,
                          (const void *)(uintptr_t)value);
}

/* Stands for the barrier on all of an object's slots. Call it after the plain writes, with no safepoint
 * between. A background marker may be reading the slots, so write each as a whole word, never by memcpy. */
HARROW_API void harrow_note_written(harrow_thread *thread, const void *object);

/* ---- For a trace callback ---- */

/* Reports `count` consecutive slots or ephemerons of one kind, which lie in the object or outside the heap.
 */
HARROW_API void harrow_trace_as(harrow_tracer *tracer, void *slots, size_t count, harrow_slot_kind kind);

/* Reports one slot or ephemeron in each of `count` structs of `bytes`. */
HARROW_API void harrow_trace_each(harrow_tracer *tracer, void *structs, size_t count, size_t bytes,
                                  const harrow_slot *slot);

/* The same as harrow_trace_as for pointers: strong, weak, and in ephemerons. */
HARROW_API void harrow_trace_slots(harrow_tracer *tracer, void *slots, size_t count);
HARROW_API void harrow_trace_weak_slots(harrow_tracer *tracer, void *slots, size_t count);
HARROW_API void harrow_trace_ephemerons(harrow_tracer *tracer, void *pairs, size_t count);

/* ---- Classes ---- */

/* The `class_data` of the object's type. */
HARROW_INLINE void *harrow_class_of(const void *object) {
    return ((const struct harrow_inline_type *)(const void *)((const harrow_object *)object)->type)
        ->class_data;
}

/* As harrow_define_type, but the type belongs to `owner`, a pointer such as to the runtime's own class
 * object. Objects of the type keep the owner alive. Once it is dead, a collection of gen2 frees the type. */
HARROW_API const harrow_type *harrow_define_owned_type(harrow_thread *thread, const harrow_type_spec *spec,
                                                       void *owner, harrow_error *error);

/* NULL for a type that has none. */
HARROW_API void *harrow_type_owner(const harrow_type *type);

HARROW_END_DECLS
#endif
