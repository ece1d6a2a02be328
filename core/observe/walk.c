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

static void report(const struct root_walk *walk, struct object **slot, unsigned flags, enum root_kind kind) {
    struct object *object = root_object(walk->space, load_relaxed(slot), flags);
    if (object)
        walk->visit(object, slot, kind, walk->context);
}

static void report_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    report(visitor->context, slot, flags, ROOT_OF_HOST);
}

static void report_handle(struct handle *handle, enum handle_kind kind, void *walk) {
    report(walk, &handle->object, 0, ROOT_OF_HANDLE);
    if (kind == HANDLE_DEPENDENT)
        report(walk, &handle->dependent, 0, ROOT_OF_HANDLE);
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
