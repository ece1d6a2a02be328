/* The walks that the runtime makes for profilers and heap dumps.
 *
 * It makes them from the calls of profiler.c, in a pause, where they may nest; so none takes a lock. A
 * profiler may also walk the objects while it has the threads suspended itself, and ask for the generations
 * at any time. Markers may be running then, but they move nothing, and free only what the bitmap of starts
 * has lost. */
#include "core/heap/direct.h"
#include "core/heap/edges.h"
#include "core/observe/walk.h"
#include "hosts/dotnet/plugin.h"

/* ---- References ---- */

struct reference_walk {
    struct object *holder;
    object_callback *visit_target; /* one of the two */
    slot_callback *visit_slot;
    void *context;
    bool has_ended;
};

static void show_edge(void *argument, struct edge edge) {
    struct reference_walk *walk = argument;
    DCHECK(walk->visit_target || walk->visit_slot);
    struct object *target = walk->has_ended ? NULL : edge_value(the_space(), edge);
    if (target)
        walk->has_ended =
            walk->visit_target
                ? !walk->visit_target(target, walk->context)
                : !walk->visit_slot(walk->holder, edge.kind == EDGE_TO_OWNER ? &target : edge.slot,
                                    walk->context);
}

static void walk_references(void *self, struct object *object, object_callback *visit, void *context) {
    if (object)
        visit_all_edges(object, object->type, show_edge,
                        &(struct reference_walk){object, visit, .context = context});
}

static void walk_slots(void *self, struct object *object, slot_callback *visit, void *context) {
    if (object)
        visit_all_edges(object, object->type, show_edge,
                        &(struct reference_walk){object, .visit_slot = visit, .context = context});
}

/* ---- Objects ---- */

static void walk_heap(void *self, object_callback *visit, void *context, int generation, bool with_large) {
    for_each_region(region, the_space()) {
        enum area area = region_area(region);
        if (area > AREA_GEN2 ? !with_large : (int)area > generation)
            continue;
        for_each_object(object, the_space(), region) {
            if (!visit(object, context))
                return;
        }
    }
}

static void list_new_objects(struct allocation_context *context, void *unused) {
    direct_retire(the_space(), context);
}

/* The runtime has stopped its threads by itself, so their latest direct allocations cannot be found yet. */
static void walk_suspended_heap(void *self, object_callback *visit, void *context, int generation,
                                bool with_large) {
    if (the_space()->is_direct)
        allocation_visit_contexts(NULL, list_new_objects, NULL);
    walk_heap(self, visit, context, generation, with_large);
}

struct run_walk {
    run_callback *visit;
    void *context;
    bool is_compacting;
};

static void show_run(struct survivor_run run, void *argument) {
    const struct run_walk *walk = argument;
    walk->visit(run.from, run.to, run.distance_bytes, walk->context, walk->is_compacting, false);
}

static void walk_survivors(void *self, const void *argument, run_callback *visit, void *context, int type,
                           int generation) {
    const struct survivors *survivors = argument;
    survivors_visit(the_space(), survivors, show_run,
                    &(struct run_walk){visit, context, survivors->place_of != NULL});
}

/* Neighbouring regions of one area make one range. */
void walks_describe_generations(void *self, range_callback *visit, void *context) {
    enum area area = AREA_FREE;
    uintptr_t from = 0, to = 0;
    for_each_region(region, the_space()) {
        uintptr_t start = region_start(the_space(), region);
        if (start != to || region_area(region) != area) {
            if (area != AREA_FREE)
                visit(context, (int)area, from, to, to);
            area = region_area(region), from = start;
        }
        to = start + REGION_BYTES;
    }
    if (area != AREA_FREE)
        visit(context, (int)area, from, to, to);
}

/* ---- Roots ---- */

struct handle_walk {
    union {
        finalizable_callback *visit_finalizable;
        root_callback *visit_root;
        handle_callback *visit_handle;
    };
    struct scan_context *scan;
};

static void walk_handles(unsigned kinds, handle_visitor *show, struct handle_walk walk) {
    handles_visit(collector_handles(the_collector()), (struct handle_filter){kinds, SETS_OF(SET_IN_USE)},
                  WHOLE_TABLE, show, &walk);
}

static void show_finalizable(struct handle *handle, enum handle_kind kind, void *walk) {
    if (registration_is_ready(handle))
        ((const struct handle_walk *)walk)
            ->visit_finalizable(
                type_finalizer_is_critical(handle->object->type, plugin.version->critical_finalizer_flag),
                handle->object);
}

static void walk_finalizable(void *self, void *context, finalizable_callback *visit) {
    walk_handles(HANDLES_OF(HANDLE_FINALIZABLE), show_finalizable,
                 (struct handle_walk){.visit_finalizable = visit});
}

static void show_finalizable_root(struct handle *handle, enum handle_kind kind, void *argument) {
    const struct handle_walk *walk = argument;
    if (registration_is_ready(handle))
        walk->visit_root(&handle->object, walk->scan, 0);
}

static void scan_finalizable(void *self, root_callback *visit, struct scan_context *scan) {
    walk_handles(HANDLES_OF(HANDLE_FINALIZABLE), show_finalizable_root,
                 (struct handle_walk){.visit_root = visit, .scan = scan});
}

static void show_handle(struct handle *handle, enum handle_kind kind, void *argument) {
    enum { PINNED = 1, WEAK = 2, REF_COUNTED = 8 };
    static const uint32_t flags[HANDLE_KIND_COUNT] = {[HANDLE_PINNED] = PINNED,
                                                      [HANDLE_SHORT_WEAK] = WEAK,
                                                      [HANDLE_LONG_WEAK] = WEAK,
                                                      [HANDLE_WEAK_INTERIOR] = WEAK,
                                                      [HANDLE_CONDITIONAL] = REF_COUNTED};
    const struct handle_walk *walk = argument;
    struct object *object = load_relaxed(&handle->object);
    bool is_dependent = kind == HANDLE_DEPENDENT;
    if (!object)
        return;
    bool has_lapsed = kind == HANDLE_CONDITIONAL && !RUNTIME(ref_counted_handle_is_strong, object);
    walk->visit_handle(&handle->object, is_dependent ? load_relaxed(&handle->dependent) : NULL,
                       flags[kind] | (has_lapsed ? WEAK : 0), walk->scan, is_dependent);
}

static void scan_handles(void *self, handle_callback *visit, int generation, struct scan_context *scan) {
    walk_handles(ALL_HANDLES & ~(HANDLES_OF(HANDLE_DEPENDENT) | HANDLES_OF(HANDLE_FINALIZABLE)), show_handle,
                 (struct handle_walk){.visit_handle = visit, .scan = scan});
}

static void scan_dependent_handles(void *self, handle_callback *visit, int generation,
                                   struct scan_context *scan) {
    walk_handles(HANDLES_OF(HANDLE_DEPENDENT), show_handle,
                 (struct handle_walk){.visit_handle = visit, .scan = scan});
}

void fill_walk_methods(struct heap_methods *methods) {
    methods->walk_references = walk_references;
    methods->walk_slots = walk_slots;
    methods->walk_heap = walk_heap;
    methods->walk_suspended_heap = walk_suspended_heap;
    methods->walk_survivors = walk_survivors;
    methods->describe_generations = walks_describe_generations;
    methods->walk_finalizable = walk_finalizable;
    methods->scan_finalizable = scan_finalizable;
    methods->scan_handles = scan_handles;
    methods->scan_dependent_handles = scan_dependent_handles;
}
