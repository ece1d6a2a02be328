/* See stealing.h. */
#include "core/work/stealing.h"

#include "os/pages.h"

#include <stdlib.h>

bool stack_set_create(struct stack_set *set, struct places places, size_t capacity) {
    *set =
        (struct stack_set){.places = places, .stacks = allocate_unshared(places.count, sizeof *set->stacks)};
    bool has_memory = set->stacks != NULL;
    for (unsigned i = 0; has_memory && i < places.count; i++)
        has_memory = work_stack_reset(&set->stacks[i], capacity);
    return has_memory;
}

void stack_set_destroy(struct stack_set *set) {
    for (unsigned i = 0; set->stacks && i < set->places.count; i++) {
        free(set->stacks[i].start);
        free(set->stacks[i].packet);
    }
    free(set->stacks);
}

void stack_set_reset(struct stack_set *set, size_t capacity) {
    for (unsigned i = 0; i < set->places.count; i++)
        work_stack_reset(&set->stacks[i], capacity);
}

bool stack_set_is_empty(const struct stack_set *set) {
    for (unsigned i = 0; i < set->places.count; i++)
        if (!work_is_empty(&set->stacks[i]) || work_has_packet(&set->stacks[i]))
            return false;
    return true;
}

/* Returns the nearest stack that has a packet, locked. Many see a packet at once, and those who find it
 * locked look further instead of queueing for nothing. */
static struct work_stack *lock_nearest_packet(const struct stack_set *set, unsigned home) {
    for_each_nearest(index, &set->places, home) {
        struct work_stack *stack = &set->stacks[index];
        if (work_has_packet(stack) && !lock_is_taken(&stack->packet_lock) && lock_try(&stack->packet_lock)) {
            if (stack->packet_count)
                return stack;
            lock_release(&stack->packet_lock);
        }
    }
    return NULL;
}

bool steal_once(struct stack_set *set, unsigned index) {
    struct work_stack *victim = lock_nearest_packet(set, index);
    return victim && work_take_and_unlock(&set->stacks[index], victim);
}

void steal_begin(struct stack_set *set) {
    CHECK(!load_relaxed(&set->busy_count));
    store_ordered(&set->busy_count, 1);
}

bool steal_join(struct stack_set *set) {
    if (add_ordered(&set->busy_count, 1))
        return true;
    steal_become_idle(set);
    return false;
}

void steal_become_idle(struct stack_set *set) {
    subtract_ordered(&set->busy_count, 1);
}

bool steal_or_finish(struct stack_set *set, unsigned index) {
    steal_become_idle(set);
    for (struct backoff backoff = BACKOFF_IN_PAUSE;; backoff_wait(&backoff)) {
        struct work_stack *victim = lock_nearest_packet(set, index);
        if (victim) {
            add_ordered(&set->busy_count, 1);
            return work_take_and_unlock(&set->stacks[index], victim);
        }
        if (load_ordered(&set->busy_count) == 0)
            return false;
    }
}
