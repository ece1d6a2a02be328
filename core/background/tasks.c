/* See tasks.h. */
#include "core/background/tasks.h"

#include "os/pages.h"

#include <stdlib.h>

bool tasks_create(struct region_tasks *tasks, const struct space *space) {
    tasks->space = space;
    tasks->arenas = allocate_unshared(space->arena_count, sizeof *tasks->arenas);
    tasks->list = region_list_named(space, LIST_TASKS);
    return tasks->arenas != NULL;
}

void tasks_destroy(struct region_tasks *tasks) {
    free(tasks->arenas);
}

void tasks_list(struct region_tasks *tasks, unsigned areas) {
    const struct space *space = tasks->space;
    struct region *region = areas ? space_next_region(space, NULL) : NULL;
    tasks->list.count = 0;
    for (unsigned i = 0; i < space->arena_count; i++) {
        tasks->arenas[i].next = tasks->list.count;
        for (; region && arena_index_of(space, region) == i; region = space_next_region(space, region))
            if (areas & AREAS_OF(region_area(region)))
                region_list_add(&tasks->list, region);
        tasks->arenas[i].end = tasks->list.count;
    }
    count_work(WORK_VISIT, tasks->list.count);
}

static bool has_unclaimed(const struct arena_tasks *arena) {
    return load_relaxed(&arena->next) < arena->end;
}

struct region *tasks_claim(struct region_tasks *tasks, unsigned home_arena) {
    for (unsigned i = 0; i < tasks->space->arena_count; i++) {
        struct arena_tasks *arena = &tasks->arenas[nth_nearest_arena(tasks->space, home_arena, i)];
        size_t task = has_unclaimed(arena) ? add_relaxed(&arena->next, 1) : arena->end;
        if (task < arena->end)
            return tasks->list.regions[task];
    }
    return NULL;
}

bool tasks_are_claimed(const struct region_tasks *tasks) {
    for (unsigned i = 0; i < tasks->space->arena_count; i++)
        if (has_unclaimed(&tasks->arenas[i]))
            return false;
    return true;
}
