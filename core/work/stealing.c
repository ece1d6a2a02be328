/* See stealing.h. */
#include "core/work/stealing.h"

#include "os/pages.h"

#include <stdlib.h>

static size_t mapped_bytes(const struct stack_set *set) {
    return round_up(set->places.count * set->mapped_capacity * sizeof(work_item), HUGE_PAGE_BYTES);
}

bool stack_set_create(struct stack_set *set, struct places places, size_t capacity) {
    *set = (struct stack_set){.places = places, .mapped_capacity = capacity};
    set->stacks = allocate_unshared(places.count, sizeof *set->stacks);
    set->memory = pages_reserve(mapped_bytes(set));
    if (!set->stacks || !set->memory)
        return false;
    stack_set_reset(set, capacity);
    return true;
}

void stack_set_destroy(struct stack_set *set) {
    pages_release(set->memory, mapped_bytes(set));
    free(set->stacks);
}

void stack_set_reset(struct stack_set *set, size_t capacity) {
    CHECK(capacity >= MIN_WORK_CAPACITY && capacity <= set->mapped_capacity);
    for (unsigned i = 0; i < set->places.count; i++)
        work_stack_init(&set->stacks[i], set->memory + i * set->mapped_capacity, capacity);
}

void stack_set_discard_pages(struct stack_set *set) {
    CHECK(stack_set_is_empty(set));
    pages_discard(set->memory, mapped_bytes(set));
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
