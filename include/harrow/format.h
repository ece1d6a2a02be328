/* Heaps for a runtime that has values and objects of its own design. docs/porting.md is the tutorial. */
#ifndef HARROW_FORMAT_H
#define HARROW_FORMAT_H

#include <harrow/config.h>
#include <harrow/object.h>

HARROW_BEGIN_DECLS

enum harrow_format_flags {
    /* A bare address in a slot, root or handle is no reference. Set this if a number could look like one. */
    HARROW_FORMAT_ONLY_TAGGED = 1 << 0,
    /* Objects are 8 bytes smaller. They have no identity hash and types have no finalizer (but see
     * harrow_guard), and a pointer just past an object's end does not keep it alive. */
    HARROW_FORMAT_NO_HEADER = 1 << 1,
};

/* A 64-bit value is a tagged reference if it has the prefix, if its tag is one of `reference_tags`, and if
 * its address is in the heap. When the object moves, the other bits stay. All zeroes is the format of
 * harrow_create. */
typedef struct harrow_format {
    size_t size;
    uint64_t address_mask; /* consecutive bits from bit 3 up; 0 for no tags */
    uint64_t prefix_mask;  /* value & prefix_mask must be prefix */
    uint64_t prefix;
    unsigned tag_shift;      /* the tag's lowest bit */
    unsigned tag_bits;       /* 0 to 6 */
    uint64_t reference_tags; /* bit n for tag n; not used if there are no tag_bits */
    unsigned flags;
} harrow_format;

/* As harrow_create. */
HARROW_API harrow_heap *harrow_create_with_format(const harrow_config *config, const harrow_format *format,
                                                  harrow_error *error);

/* ---- Barriers ---- */

/* `place` is in the object. */
HARROW_INLINE void harrow_inline_note_value(harrow_thread *thread, const void *place, uint64_t value) {
    const struct harrow_inline_state *state = harrow_inline_state_of(thread);
    uintptr_t address = (uintptr_t)place;
    uint8_t holder_age = harrow_inline_age(state, address);
    if (__builtin_expect(holder_age == 0, 1))
        return;
    uintptr_t target = value & state->address_mask;
    if (target - state->heap_base < state->heap_bytes &&
        harrow_inline_is_news(state, address, holder_age, target))
        harrow_store_slow(thread, (void *)address, (const void *)(uintptr_t)value);
}

/* harrow_store for any value, tagged or not. */
HARROW_INLINE void harrow_store_value(harrow_thread *thread, void *slot, uint64_t value) {
    __atomic_store_n((harrow_any_slot *)slot, (const void *)(uintptr_t)value, __ATOMIC_RELAXED);
    harrow_inline_note_value(thread, slot, value);
}

/* The same for a slot that `owner`'s trace callback reports, which may lie outside the heap. */
HARROW_INLINE void harrow_store_owned(harrow_thread *thread, const void *owner, void *slot, uint64_t value) {
    const struct harrow_inline_state *state = harrow_inline_state_of(thread);
    __atomic_store_n((harrow_any_slot *)slot, (const void *)(uintptr_t)value, __ATOMIC_RELAXED);
    harrow_inline_note_value(thread, (uintptr_t)slot - state->heap_base < state->heap_bytes ? slot : owner,
                             value);
}

/* Stands for the barrier on all of an object's slots. Call it after the plain writes, with no safepoint
 * between. */
HARROW_API void harrow_note_written(harrow_thread *thread, const void *object);

/* ---- For a trace callback ---- */

/* Each reports consecutive slots, which lie in the object or outside the heap. An ephemeron is a key and a
 * value. */
HARROW_API void harrow_trace_slots(harrow_tracer *tracer, void *slots, size_t count);
HARROW_API void harrow_trace_weak_slots(harrow_tracer *tracer, void *slots, size_t count);
HARROW_API void harrow_trace_ephemerons(harrow_tracer *tracer, void *pairs, size_t count);

/* ---- Classes ---- */

/* The `class_data` of the object's type. */
HARROW_INLINE void *harrow_class_of(const void *object) {
    return ((const struct harrow_inline_type *)(const void *)((const harrow_object *)object)->type)
        ->class_data;
}

/* As harrow_define_type, but the type belongs to `owner`, a reference such as to the runtime's own class
 * object. Objects of the type keep the owner alive. Once it is dead, a collection of gen2 frees the type. */
HARROW_API const harrow_type *harrow_define_owned_type(harrow_thread *thread, const harrow_type_spec *spec,
                                                       void *owner, harrow_error *error);

/* NULL for a type that has none. */
HARROW_API void *harrow_type_owner(const harrow_type *type);

HARROW_END_DECLS
#endif
