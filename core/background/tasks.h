/* The regions that one stage of a cycle has to visit, for any number of threads to claim. Each takes those of
 * its own node first. The list is made while the markers are parked. */
#ifndef CORE_BACKGROUND_TASKS_H
#define CORE_BACKGROUND_TASKS_H

#include "core/heap/region_lists.h"

struct region_tasks {
    const struct space *space;
    struct region_list list; /* in address order, so each arena's are together */
    struct arena_tasks {
        _Alignas(UNSHARED_BYTES) size_t next; /* atomic */
        size_t end;
    } * arenas;
};

/* After a failure too, they must be destroyed. */
bool tasks_create(struct region_tasks *tasks, const struct space *space);
void tasks_destroy(struct region_tasks *tasks);

#define AREAS_OF(area) (1u << (area))
#define GEN2_AREAS (AREAS_OF(AREA_GEN2) | AREAS_OF(AREA_LARGE) | AREAS_OF(AREA_PINNED))

/* Replaces the tasks with the regions that are now in `areas`, which may be none. */
void tasks_list(struct region_tasks *tasks, unsigned areas);

/* NULL if all are claimed. */
struct region *tasks_claim(struct region_tasks *tasks, unsigned home_arena);
bool tasks_are_claimed(const struct region_tasks *tasks);

#endif
