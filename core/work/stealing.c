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
    for (unsigned i = 0; set->stacks && i < set->places.count; i++)
        free(set->stacks[i].start);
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

static struct work_stack *nearest_packet(const struct stack_set *set, unsigned home) {
    for_each_nearest(index, &set->places, home) {
        if (work_has_packet(&set->stacks[index]))
            return &set->stacks[index];
    }
    return NULL;
}

bool steal_once(struct stack_set *set, unsigned index) {
    struct work_stack *victim = nearest_packet(set, index);
    return victim && work_take(&set->stacks[index], victim);
}

void steal_become_busy(struct stack_set *set) {
    add_ordered(&set->busy_count, 1);
}

void steal_become_idle(struct stack_set *set) {
    subtract_ordered(&set->busy_count, 1);
}

bool steal_or_finish(struct stack_set *set, unsigned index) {
    steal_become_idle(set);
    for (struct backoff backoff = {0};; backoff_wait(&backoff)) {
        struct work_stack *victim = nearest_packet(set, index);
        if (victim) {
            steal_become_busy(set);
            if (work_take(&set->stacks[index], victim))
                return true;
            steal_become_idle(set);
        }
        if (load_ordered(&set->busy_count) == 0)
            return false;
    }
}
