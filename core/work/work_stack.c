/* See work_stack.h. */
#include "core/work/work_stack.h"

#include <stdlib.h>
#include <string.h>

/* A packet is half of a short stack, and an eighth of a long one. Most entries of a long one may be marked by
 * now, and in small packets its owner could not give them away much faster than it pops them. */
enum { USUAL_PACKET_COUNT = MIN_WORK_CAPACITY / 2, MOST_PACKET_COUNT = 4096, ENTRIES_PER_PACKET_ENTRY = 8 };

static void resize_packet(struct work_stack *stack, size_t count) {
    work_item *packet = realloc(stack->packet, count * sizeof *packet);
    if (packet)
        stack->packet = packet, stack->packet_capacity = count;
}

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
    resize_packet(stack, USUAL_PACKET_COUNT);
    return stack->packet && (resize(stack, MIN_WORK_CAPACITY) || stack->start);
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

void work_share(struct work_stack *stack, size_t newest_count) {
    size_t held = work_count(stack) - newest_count;
    if ((held < 2 && !newest_count) || work_has_packet(stack) || !lock_try(&stack->packet_lock))
        return;
    if (held / ENTRIES_PER_PACKET_ENTRY >= 2 * stack->packet_capacity &&
        stack->packet_capacity < MOST_PACKET_COUNT)
        resize_packet(stack, 2 * stack->packet_capacity);
    DCHECK(newest_count <= stack->packet_capacity);
    size_t count = smaller(larger(held / ENTRIES_PER_PACKET_ENTRY, USUAL_PACKET_COUNT),
                           smaller(held / 2, stack->packet_capacity - newest_count));
    stack->top -= newest_count;
    memcpy(stack->packet, stack->bottom, count * sizeof *stack->packet);
    memcpy(stack->packet + count, stack->top, newest_count * sizeof *stack->packet);
    count_work(WORK_TABLE_BYTE, 2 * (count + newest_count) * sizeof *stack->packet);
    stack->bottom += count;
    store_relaxed(&stack->packet_count, count + newest_count);
    lock_release(&stack->packet_lock);
}

/* With no memory for all of it, the rest stays in the packet. */
bool work_take_and_unlock(struct work_stack *stack, struct work_stack *from) {
    CHECK(work_is_empty(stack));
    size_t offered = from->packet_count;
    if (offered > (size_t)(stack->end - stack->start)) {
        stack->top = stack->bottom = stack->start;
        resize(stack, smaller(2 * offered, stack->capacity));
    }
    size_t count = smaller(offered, (size_t)(stack->end - stack->start));
    refill(stack, from->packet + offered - count, count);
    store_release(&from->packet_count, offered - count);
    lock_release(&from->packet_lock);
    return count != 0;
}

bool work_take_back(struct work_stack *stack) {
    if (!work_has_packet(stack))
        return false;
    lock_acquire(&stack->packet_lock);
    return work_take_and_unlock(stack, stack);
}

void work_adopt(struct work_stack *stack, struct work_stack *from) {
    CHECK(work_is_empty(stack));
    work_item *start = stack->start, *end = stack->end;
    stack->start = from->start, stack->end = from->end;
    stack->bottom = from->bottom, stack->top = from->top;
    from->top = from->bottom = from->start = start;
    from->end = end;
}
