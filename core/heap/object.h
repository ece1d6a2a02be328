/* The object format, which is CoreCLR's. No other file of the core knows it.
 *
 *   o-8   header word: the host's, copied with the object
 *   o     type pointer; during a young collection, perhaps the address of the copy, plus one
 *   o+8   an array's 32-bit length; its elements start at o+16
 *
 * An object of `bytes` occupies [o-8, o-8+bytes), so the next one is at o+bytes. A type's reference map lies
 * in front of it. Any thread may enter, for an object that it knows to be valid. */
#ifndef CORE_HEAP_OBJECT_H
#define CORE_HEAP_OBJECT_H

#include "os/arithmetic.h"
#include "os/atomics.h"
#include "os/compiler.h"

#include <stddef.h>

enum { WORD_BYTES = 8, HEADER_BYTES = 8, MIN_OBJECT_BYTES = 24, ARRAY_ELEMENTS_OFFSET = 16 };

#define TYPE_IS_ARRAY 0x80000000u /* the low 16 bits are then the size of an element */
#define TYPE_HAS_REFERENCES 0x01000000u
#define TYPE_IS_COLLECTIBLE 0x00200000u /* instances keep the type's owner alive */
#define TYPE_HAS_FINALIZER 0x00100000u
#define TYPE_FINALIZER_IS_CRITICAL 0x00000002u /* only if not an array */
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

ALWAYS_INLINE bool type_finalizer_is_critical(const struct type *type) {
    return (type->flags & (TYPE_IS_ARRAY | TYPE_FINALIZER_IS_CRITICAL)) == TYPE_FINALIZER_IS_CRITICAL;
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

/* ---- Reference maps ----
 *
 * With `map` the type as an array of words and n = map[-1]:
 *   n > 0   series i starts map[-2-2i] bytes into the object and is map[-3-2i] + its size bytes long
 *   n < 0   from offset map[-2], steps map[-3-i] repeat to the end of the array: so many references (low
 *           half), then so many bytes to skip (high half) */

struct slot_run {
    struct object **from, **to;
};

ALWAYS_INLINE intptr_t map_series_count(const struct type *type) {
    return ((const intptr_t *)type)[-1];
}

ALWAYS_INLINE struct slot_run map_series(const struct type *type, intptr_t index, const struct object *object,
                                         size_t bytes) {
    const uintptr_t *map = (const uintptr_t *)type;
    uintptr_t from = address_of(object) + map[-2 - 2 * index];
    return (struct slot_run){(struct object **)from, (struct object **)(from + map[-3 - 2 * index] + bytes)};
}

/* Most objects are no arrays, and have their references side by side. Then series 0 is all there is to scan.
 */
ALWAYS_INLINE bool type_is_plain(const struct type *type) {
    return (type->flags & (TYPE_IS_ARRAY | TYPE_NEEDS_SCAN)) == TYPE_HAS_REFERENCES &&
           map_series_count(type) == 1;
}

/* The runs of an object's reference slots that lie in [low, high). */
struct slot_cursor {
    struct slot_run run;
    const struct object *object;
    const struct type *type;
    size_t bytes;
    uintptr_t low, high;
    intptr_t index, count;
    uintptr_t step_start; /* repeating maps only */
};

ALWAYS_INLINE struct slot_cursor slots_within(const struct object *object, const struct type *type,
                                              uintptr_t low, uintptr_t high) {
    struct slot_cursor cursor = {.object = object, .type = type, .low = low};
    if (!(type->flags & TYPE_HAS_REFERENCES))
        return cursor;
    cursor.bytes = object_bytes_as(object, type);
    cursor.high = smaller(high, address_of(object) + cursor.bytes - HEADER_BYTES);
    cursor.count = map_series_count(type);
    if (cursor.count < 0) {
        cursor.step_start = address_of(object) + ((const uintptr_t *)type)[-2];
        if (low > cursor.step_start)
            cursor.step_start = low - (low - cursor.step_start) % (uint16_t)type->flags;
    }
    return cursor;
}

ALWAYS_INLINE struct slot_cursor slots_of(const struct object *object) {
    return slots_within(object, object->type, 0, UINTPTR_MAX);
}

/* Advances `cursor->run`, which may then be empty or backwards. Returns false after the last. */
ALWAYS_INLINE bool slots_next_run(struct slot_cursor *cursor) {
    uintptr_t from, to;
    if (cursor->count >= 0) {
        if (cursor->index == cursor->count)
            return false;
        struct slot_run series = map_series(cursor->type, cursor->index++, cursor->object, cursor->bytes);
        from = address_of(series.from), to = address_of(series.to);
    } else {
        if (cursor->step_start >= cursor->high)
            return false;
        uint64_t step = ((const uint64_t *)cursor->type)[-3 - cursor->index];
        cursor->index = cursor->index + 1 == -cursor->count ? 0 : cursor->index + 1;
        from = cursor->step_start, to = from + (size_t)(uint32_t)step * WORD_BYTES;
        cursor->step_start = to + (step >> 32);
    }
    cursor->run.from = (struct object **)larger(from, cursor->low);
    cursor->run.to = (struct object **)smaller(to, cursor->high);
    return true;
}

/* Runs the following statement with `slot` at each reference slot that `cursor_value` covers. */
#define for_each_slot(slot, cursor_value)                                                                    \
    for (struct slot_cursor slot##_cursor = (cursor_value); slots_next_run(&slot##_cursor);)                 \
        for (struct object * *(slot) = slot##_cursor.run.from; (slot) < slot##_cursor.run.to; (slot)++)

/* ---- Building a reference map, for a host that makes its own types ---- */

/* The bytes to leave in front of a type that has this many references. */
size_t map_bytes(size_t reference_count);

/* `offsets` ascend: within the object, or within one element of an array. The type's fields are set. */
void map_write(struct type *type, const size_t *offsets, size_t count);

#endif
