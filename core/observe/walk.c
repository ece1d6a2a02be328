/* See walk.h. */
#include "core/observe/walk.h"

void walk_objects(const struct space *space, object_visitor *visit, void *context) {
    require_paused(space);
    for_each_region(region, space) {
        for_each_object(object, space, region) visit(object, context);
    }
}

struct root_walk {
    const struct space *space;
    root_observer *visit;
    void *context;
};

static void report_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    const struct root_walk *walk = visitor->context;
    struct object *object = root_object(walk->space, load_relaxed(slot), flags);
    if (object)
        walk->visit(object, slot, ROOT_OF_HOST, walk->context);
}

static void report_value(const struct root_walk *walk, const struct handle *handle, struct object **slot) {
    struct object *object = handle_target(&walk->space->map, handle, load_relaxed(slot));
    if (object)
        walk->visit(object, slot, ROOT_OF_HANDLE, walk->context);
}

static void report_handle(struct handle *handle, enum handle_kind kind, void *walk) {
    report_value(walk, handle, &handle->object);
    if (kind == HANDLE_DEPENDENT)
        report_value(walk, handle, &handle->dependent);
}

void walk_roots(const struct space *space, const struct host *host, struct handle_table *handles,
                root_observer *visit, void *context) {
    require_paused(space);
    struct root_walk walk = {space, visit, context};
    /* Under gen2, .NET would take this for a full collection's scan, which does chores of its own. */
    host->visit_roots(host->self, &(struct root_visitor){ROOTS_GATHER, GEN1, report_root, &walk}, 0, 1);
    handles_visit(handles, (struct handle_filter){ALL_HANDLES, SETS_OF(SET_IN_USE)}, WHOLE_TABLE,
                  report_handle, &walk);
}
