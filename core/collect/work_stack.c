/* See work_stack.h. */
#include "core/collect/work_stack.h"

#include <string.h>

void work_stack_init(struct work_stack *stack, work_item *memory, size_t capacity) {
    stack->top = stack->bottom = stack->start = memory;
    stack->end = memory + capacity;
    stack->shelf_count = 0;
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
    size_t count = smaller((size_t)(stack->top - stack->bottom) / 2, SHELF_CAPACITY);
    if (count == 0 || work_is_on_shelf(stack) || !lock_try(&stack->shelf_lock))
        return;
    memcpy(stack->shelf, stack->bottom, count * sizeof *stack->shelf);
    stack->bottom += count;
    store_relaxed(&stack->shelf_count, count);
    lock_release(&stack->shelf_lock);
}

bool work_take(struct work_stack *stack, struct work_stack *from) {
    if (!work_is_on_shelf(from))
        return false;
    lock_acquire(&from->shelf_lock);
    size_t count = from->shelf_count;
    refill(stack, from->shelf, count);
    store_release(&from->shelf_count, 0);
    lock_release(&from->shelf_lock);
    return count != 0;
}

void work_adopt(struct work_stack *stack, struct work_stack *from) {
    refill(stack, from->bottom, (size_t)(from->top - from->bottom));
    from->top = from->bottom = from->start;
}
