/* The object format, which is CoreCLR's. Other files of the core know only that a header precedes an object.
 *
 *   o-8   header word: the host's, copied with the object
 *   o     type pointer; during a young collection, perhaps the address of the copy, plus one
 *   o+8   an array's 32-bit length; its elements start at o+16
 *
 * An object of `bytes` occupies [o-8, o-8+bytes), so the next one is at o+bytes. A heap may do
 * without the header, and its objects then occupy [o, o+bytes). A type's reference
 * descriptor lies in front of it. Any thread may enter, for an object that it knows to be valid. */
#ifndef CORE_HEAP_OBJECT_H
#define CORE_HEAP_OBJECT_H

#include "os/arithmetic.h"
#include "os/atomics.h"
#include "os/compiler.h"

#include <stddef.h>

enum { WORD_BYTES = 8, HEADER_BYTES = 8, MIN_OBJECT_BYTES = 24, ARRAY_ELEMENTS_OFFSET = 16 };

#define TYPE_IS_ARRAY 0x80000000u /* the low 16 bits are then the size of an element */
#define TYPE_HAS_REFERENCES 0x01000000u
/* Instances may keep the type's owner alive. .NET 8 has one of these bits for it, and later versions the
 * other. */
#define TYPE_IS_COLLECTIBLE 0x10200000u
#define TYPE_HAS_FINALIZER 0x00100000u
#define TYPE_FINALIZER_IS_CRITICAL 0x00000002u /* only if not an array; a host may use another bit */
#define TYPE_NEEDS_SCAN (TYPE_HAS_REFERENCES | TYPE_IS_COLLECTIBLE)

/* In the upper half of the header word. */
#define HEADER_FINALIZER_SUPPRESSED 0x40000000u

struct type {
    uint32_t flags;
    uint32_t base_bytes;
};

struct object {
    const struct type *type;
    uint32_t length; /* arrays only */
};

ALWAYS_INLINE struct object *object_at(uintptr_t address) {
    return (struct object *)address;
}

ALWAYS_INLINE uint32_t *object_header_bits(const struct object *object) {
    return (uint32_t *)object - 1;
}

ALWAYS_INLINE size_t object_bytes_as(const struct object *object, const struct type *type) {
    if (type->flags & TYPE_IS_ARRAY)
        return round_up(type->base_bytes + (size_t)(uint16_t)type->flags * load_relaxed(&object->length),
                        WORD_BYTES);
    return type->base_bytes;
}

ALWAYS_INLINE size_t object_bytes(const struct object *object) {
    return object_bytes_as(object, object->type);
}

/* For the first look at an object from beside the program, which may have only just allocated it. A thread
 * that has read the type in this way sees all that was stored before it. .NET stores an array's length after
 * its type, so there a walk over a bitmap may see a length of 0, while the slots are all still null. */
ALWAYS_INLINE const struct type *published_type(const struct object *object) {
    return load_acquire(&object->type);
}

ALWAYS_INLINE bool type_finalizer_is_critical(const struct type *type, uint32_t critical_flag) {
    return (type->flags & (TYPE_IS_ARRAY | critical_flag)) == critical_flag;
}

/* ---- Forwarding ---- */

ALWAYS_INLINE bool is_forwarding(const struct type *type_word) {
    return address_of(type_word) & 1;
}

ALWAYS_INLINE const struct type *forwarding_to(const struct object *copy) {
    return (const struct type *)(address_of(copy) + 1);
}

ALWAYS_INLINE struct object *forwarding_target(const struct type *type_word) {
    return object_at(address_of(type_word) - 1);
}

/* ---- Reference descriptors ----
 *
 * With `words` the type as an array of words and n = words[-1]:
 *   n > 0   series i starts words[-2-2i] bytes into the object and is words[-3-2i] + its size bytes long
 *   n < 0   from offset words[-2], steps words[-3-i] repeat to the end of the array: so many references (low
 *           half), then so many bytes to skip (high half). Only in a heap with headers
 *   n = 0   not one of .NET's. If words[-3] is 0 too, words[-2] points to a custom layout: see custom.h.
 *           Otherwise an extended descriptor lies two words further in front. It is like the above, but has
 *           the flags below in the low bits of each series' offset and of each step's bytes to skip
 *
 * All slots in .NET's descriptors hold pointers. Callers know at compile time which kind they read, so a loop
 * over those pays nothing for the flags. */

enum {
    RUN_HOLDS_VALUES = 1,
    RUN_IS_FIXED = 2 /* the object's size is not added to its length */,
    RUN_FLAGS = 3
};
enum { EXTENSION_WORDS = 2 };

struct slot_descriptor {
    const intptr_t *words;
    uintptr_t flag_mask;
};

ALWAYS_INLINE struct slot_descriptor plain_descriptor(const struct type *type) {
    return (struct slot_descriptor){(const intptr_t *)type, 0};
}

ALWAYS_INLINE struct slot_descriptor extended_descriptor(const struct type *type) {
    return (struct slot_descriptor){(const intptr_t *)type - EXTENSION_WORDS, RUN_FLAGS};
}

struct slot_run {
    struct object **from, **to;
    bool holds_values;
};

ALWAYS_INLINE intptr_t descriptor_series_count(struct slot_descriptor descriptor) {
    return descriptor.words[-1];
}

ALWAYS_INLINE struct slot_run descriptor_series(struct slot_descriptor descriptor, intptr_t index,
                                                const struct object *object, size_t bytes) {
    const uintptr_t *words = (const uintptr_t *)descriptor.words;
    uintptr_t flags = words[-2 - 2 * index] & descriptor.flag_mask;
    uintptr_t from = address_of(object) + words[-2 - 2 * index] - flags;
    return (struct slot_run){
        (struct object **)from,
        (struct object **)(from + words[-3 - 2 * index] + (flags & RUN_IS_FIXED ? 0 : bytes)),
        flags & RUN_HOLDS_VALUES};
}

ALWAYS_INLINE bool type_is_custom(const struct type *type) {
    return (type->flags & TYPE_HAS_REFERENCES) && descriptor_series_count(plain_descriptor(type)) == 0 &&
           descriptor_series_count(extended_descriptor(type)) == 0;
}

ALWAYS_INLINE size_t descriptor_first_offset(struct slot_descriptor descriptor) {
    return (size_t)descriptor.words[-2];
}

struct repeating_step {
    uint32_t reference_count, skipped_bytes;
};

ALWAYS_INLINE struct repeating_step descriptor_step(struct slot_descriptor descriptor, intptr_t index) {
    return ((const struct repeating_step *)descriptor.words)[-3 - index];
}

ALWAYS_INLINE size_t type_element_bytes(const struct type *type) {
    return (uint16_t)type->flags;
}

#endif
