/* See work_stack.h. */
#include "core/work/work_stack.h"

#include <string.h>

void work_stack_init(struct work_stack *stack, work_item *memory, size_t capacity) {
    stack->top = stack->bottom = stack->start = memory;
    stack->end = memory + capacity;
    stack->packet_count = 0;
}

static void refill(struct work_stack *stack, const work_item *items, size_t count) {
    memmove(stack->start, items, count * sizeof *items);
    stack->bottom = stack->start;
    stack->top = stack->start + count;
}

bool work_make_room(struct work_stack *stack) {
    if (stack->bottom - stack->start < (stack->end - stack->start) / 4)
        return false;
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
    CHECK(work_is_empty(stack) && from->top - from->bottom <= stack->end - stack->start);
    refill(stack, from->bottom, (size_t)(from->top - from->bottom));
    from->top = from->bottom = from->start;
}
