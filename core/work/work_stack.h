/* A tracer's objects that are reached but not yet scanned.
 *
 * The stack is private and needs no atomics. Now and then its owner moves the oldest entries, which lead to
 * the most work, to a packet that any thread may take from. It grows up to a capacity: what does not
 * fit is left to a rescan of its region (trace.h). */
#ifndef CORE_WORK_WORK_STACK_H
#define CORE_WORK_WORK_STACK_H

#include "core/heap/large.h"

/* An object to scan, or one of the following. */
typedef uintptr_t work_item;

enum {
    WORK_UNVISITED =
        1,          /* added to an object that is yet to be marked or copied, if nobody else does so first */
    WORK_PIECE = 2, /* some pieces of a big object: see core/trace/mark.c */
    WORK_TAGS = 3,
    WORK_NEAR = 4, /* added to an object that lies near the one that led to it; means nothing in a piece */
    PIECE_BYTES = 64 << 10,
    PIECE_INDEX_SHIFT = 42,
    MIN_WORK_CAPACITY = 256,
};

_Static_assert(MAX_RESERVATION_BYTES >> 1 <= (size_t)1 << PIECE_INDEX_SHIFT, "a piece holds any offset");
_Static_assert(MAX_OBJECT_BYTES / PIECE_BYTES <= (size_t)1 << (64 - PIECE_INDEX_SHIFT), "and any index");

struct work_stack {
    work_item *top, *bottom; /* entries are in [bottom, top) */
    work_item *start, *end;  /* from malloc */
    size_t capacity;
    bool was_refused; /* more memory, in this pause or since: asking again for each object would be slow */
    _Alignas(UNSHARED_BYTES) struct lock packet_lock;
    size_t packet_count; /* written under the lock, as are the rest */
    size_t packet_capacity;
    work_item *packet; /* from malloc */
};

ALWAYS_INLINE work_item piece_item(const struct address_map *map, const struct object *object, size_t index) {
    return (address_of(object) - map->base) >> 1 | index << PIECE_INDEX_SHIFT | WORK_PIECE;
}

ALWAYS_INLINE struct object *piece_object(const struct address_map *map, work_item item) {
    return object_at(map->base + ((item & (((size_t)1 << PIECE_INDEX_SHIFT) - 1) & ~(size_t)WORK_TAGS) << 1));
}

ALWAYS_INLINE size_t piece_index(work_item item) {
    return item >> PIECE_INDEX_SHIFT;
}

/* Empties the stack, which may be all zero, and makes it small again. Returns false if it has no memory. */
bool work_stack_reset(struct work_stack *stack, size_t capacity);

/* Closes up the space that sharing left, or grows. Returns false if it can do neither. */
bool work_make_room(struct work_stack *stack);

ALWAYS_INLINE bool work_try_push(struct work_stack *stack, work_item item) {
    if (unlikely(stack->top == stack->end) && !work_make_room(stack))
        return false;
    *stack->top++ = item;
    return true;
}

ALWAYS_INLINE bool work_is_empty(const struct work_stack *stack) {
    return stack->top == stack->bottom;
}

ALWAYS_INLINE size_t work_count(const struct work_stack *stack) {
    return (size_t)(stack->top - stack->bottom);
}

ALWAYS_INLINE work_item work_pop(struct work_stack *stack) {
    return *--stack->top;
}

ALWAYS_INLINE bool work_has_packet(const struct work_stack *stack) {
    return load_relaxed(&stack->packet_count) != 0;
}

/* For the owner: restocks an empty packet, with some of the oldest entries and so few of the newest. */
void work_share(struct work_stack *stack, size_t newest_count);

/* Both refill the empty `stack` from a packet, and return false if that has nothing: from its own, or from
 * one whose lock the caller holds. */
bool work_take_back(struct work_stack *stack);
bool work_take_and_unlock(struct work_stack *stack, struct work_stack *from);

/* Moves all private entries of a stack that nobody is using to the empty `stack`. */
void work_adopt(struct work_stack *stack, struct work_stack *from);

#endif
