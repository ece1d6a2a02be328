/* See work_stack.h. */
#include "core/work/work_stack.h"

#include <stdlib.h>
#include <string.h>

static bool resize(struct work_stack *stack, size_t count) {
    ptrdiff_t bottom = stack->bottom - stack->start, top = stack->top - stack->start;
    work_item *start = realloc(stack->start, count * sizeof *start);
    if (!start)
        return false;
    stack->start = start, stack->end = start + count;
    stack->bottom = start + bottom, stack->top = start + top;
    return true;
}

bool work_stack_reset(struct work_stack *stack, size_t capacity) {
    CHECK(capacity >= MIN_WORK_CAPACITY);
    stack->top = stack->bottom = stack->start;
    stack->packet_count = 0;
    stack->capacity = capacity;
    return resize(stack, MIN_WORK_CAPACITY) || stack->start;
}

static void refill(struct work_stack *stack, const work_item *items, size_t count) {
    memmove(stack->start, items, count * sizeof *items);
    stack->bottom = stack->start;
    stack->top = stack->start + count;
}

bool work_make_room(struct work_stack *stack) {
    size_t count = (size_t)(stack->end - stack->start);
    if ((size_t)(stack->bottom - stack->start) < count / 4) {
        if (count >= stack->capacity || stack->was_refused)
            return false;
        stack->was_refused = !resize(stack, smaller(2 * count, stack->capacity));
        return !stack->was_refused;
    }
    refill(stack, stack->bottom, (size_t)(stack->top - stack->bottom));
    return true;
}

void work_share(struct work_stack *stack) {
    size_t count = smaller((size_t)(stack->top - stack->bottom) / 2, PACKET_CAPACITY);
    if (count == 0 || work_has_packet(stack) || !lock_try(&stack->packet_lock))
        return;
    memcpy(stack->packet, stack->bottom, count * sizeof *stack->packet);
    stack->bottom += count;
    store_relaxed(&stack->packet_count, count);
    lock_release(&stack->packet_lock);
}

bool work_take(struct work_stack *stack, struct work_stack *from) {
    if (!work_has_packet(from))
        return false;
    CHECK(work_is_empty(stack));
    lock_acquire(&from->packet_lock);
    size_t count = from->packet_count;
    refill(stack, from->packet, count);
    store_release(&from->packet_count, 0);
    lock_release(&from->packet_lock);
    return count != 0;
}

void work_adopt(struct work_stack *stack, struct work_stack *from) {
    CHECK(work_is_empty(stack));
    work_item *start = stack->start, *end = stack->end;
    stack->start = from->start, stack->end = from->end;
    stack->bottom = from->bottom, stack->top = from->top;
    from->top = from->bottom = from->start = start;
    from->end = end;
}
