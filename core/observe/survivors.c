/* See survivors.h. */
#include "core/observe/survivors.h"

#include "core/heap/lookup.h"

struct run_builder {
    const struct survivors *survivors;
    run_visitor *visit;
    void *context;
    struct survivor_run run;
};

static void finish_run(const struct run_builder *builder) {
    if (builder->run.from)
        builder->visit(builder->run, builder->context);
}

static void add_object(struct run_builder *builder, struct object *object) {
    DCHECK(object);
    const struct survivors *survivors = builder->survivors;
    struct object *place = survivors->place_of ? survivors->place_of(survivors->trace, object) : object;
    if (!place)
        return;
    intptr_t distance_bytes = (intptr_t)(address_of(place) - address_of(object));
    if (address_of(object) != builder->run.to || distance_bytes != builder->run.distance_bytes) {
        finish_run(builder);
        builder->run = (struct survivor_run){address_of(object), address_of(object), distance_bytes};
    }
    builder->run.to += object_bytes(is_forwarding(object->type) ? place : object);
}

static void add_region(struct run_builder *builder, const struct space *space, const struct region *region) {
    if (!builder->survivors->are_in_starts) {
        for_each_object(object, space, region) add_object(builder, object);
        return;
    }
    uintptr_t at = region_start(space, region), end = at + REGION_BYTES;
    for (; (at = bitmap_next(space->map.starts, at, end)) < end; at += WORD_BYTES)
        add_object(builder, object_at(at));
}

void survivors_visit(const struct space *space, const struct survivors *survivors, run_visitor *visit,
                     void *context) {
    struct run_builder builder = {survivors, visit, context, {0}};
    require_paused(space);
    if (survivors->regions) {
        for (size_t i = 0; i < survivors->regions->count; i++)
            add_region(&builder, space, survivors->regions->regions[i]);
    } else {
        for_each_region(region, space) add_region(&builder, space, region);
    }
    finish_run(&builder);
}
