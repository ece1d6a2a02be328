/* The handle manager and its one store, on the core's handles. Any thread may enter; only one in cooperative
 * mode passes an object. */
#include "hosts/dotnet/dump.h"
#include "hosts/dotnet/events.h"
#include "hosts/dotnet/plugin.h"

/* By the runtime's numbers. Harrow has no kind for 4, 7, 8, 9 or 11, so each gets the nearest. */
static const enum handle_kind kinds[] = {
    [0] = HANDLE_SHORT_WEAK, [1] = HANDLE_LONG_WEAK,   [2] = HANDLE_STRONG,         [3] = HANDLE_PINNED,
    [4] = HANDLE_STRONG,     [5] = HANDLE_CONDITIONAL, [6] = HANDLE_DEPENDENT,      [7] = HANDLE_PINNED,
    [8] = HANDLE_STRONG,     [9] = HANDLE_SHORT_WEAK,  [10] = HANDLE_WEAK_INTERIOR, [11] = HANDLE_STRONG,
};

enum { TYPE_DEPENDENT = 6 };

static void note_change(const struct handle *handle) {
    if (dump_follows() && handle)
        dump_note_handle(handle, handle_kind_of(handle));
}

static struct handle *create(void *self, struct object *object, int type) {
    struct handle *handle = instance_create_handle(&plugin.instance, kinds[type], object);
    if (unlikely(events_want_handles()) && handle)
        events_note_handle_set(handle, object, type);
    note_change(handle);
    return handle;
}

static struct handle *create_on_heap(void *self, struct object *object, int type, int heap) {
    return create(self, object, type);
}

static void set_extra(void *self, struct handle *handle, int type, void *extra) {
    store_relaxed(&handle->extra, extra);
    note_change(handle);
}

static struct handle *create_with_extra(void *self, struct object *object, int type, void *extra) {
    struct handle *handle = create(self, object, type);
    if (handle)
        set_extra(self, handle, type, extra);
    return handle;
}

static void set_dependent(void *self, struct handle *handle, struct object *dependent) {
    handle_store(handle, &handle->dependent, dependent);
    note_change(handle);
}

static struct handle *create_dependent(void *self, struct object *object, struct object *dependent) {
    struct handle *handle = create(self, object, TYPE_DEPENDENT);
    if (handle)
        set_dependent(self, handle, dependent);
    return handle;
}

static int type_of(void *self, struct handle *handle) {
    int type = 0;
    while (kinds[type] != handle_kind_of(handle))
        type++;
    return type;
}

static struct handle *duplicate(void *self, struct handle *handle) {
    return create(self, load_acquire(&handle->object), type_of(self, handle));
}

/* The runtime finalizes a WeakReference by calling back to destroy its handle. A pause may meet millions, and
 * its workers would fight over one lock for each. */
static THREAD_LOCAL struct handle_batch *eager_batch;

bool handles_finalize_eagerly(void *self, struct object *object, struct handle_batch *destroyed) {
    if (!destroyed)
        return RUNTIME(finalize_eagerly, object);
    own(eager_batch) = destroyed;
    bool is_finalized = RUNTIME(finalize_eagerly, object);
    own(eager_batch) = NULL;
    return is_finalized;
}

/* The event comes first, since another thread may get the same handle at once. A destroyed handle can still
 * be read, but its block may no longer tell its kind. */
static void destroy(void *self, struct handle *handle) {
    enum handle_kind kind = handle_kind_of(handle);
    if (unlikely(events_want_handles()))
        events_note_handle_destroyed(handle);
    if (own(eager_batch)) {
        store_relaxed(&handle->extra, NULL);
        handle_batch_destroy(own(eager_batch), handle);
    } else {
        handle_destroy(handle);
        if (dump_follows())
            dump_note_handle(handle, kind);
    }
}

static void destroy_of_type(void *self, struct handle *handle, int type) {
    destroy(self, handle);
}

static void *extra(void *self, struct handle *handle) {
    return load_relaxed(&handle->extra);
}

static struct object *dependent(void *self, struct handle *handle) {
    return load_acquire(&handle->dependent);
}

static void note_store(struct handle *handle, struct object *object) {
    if (unlikely(events_want_handles()))
        events_note_handle_set(handle, object, type_of(NULL, handle));
    note_change(handle);
}

static void store(void *self, struct handle *handle, struct object *object) {
    if (handle_kind_of(handle) == HANDLE_LONG_WEAK)
        thread_statics_note_long_weak_store(object);
    handle_store(handle, &handle->object, object);
    note_store(handle, object);
}

static struct object *compare_and_store(void *self, struct handle *handle, struct object *value,
                                        struct object *expected) {
    struct object *found = handle_compare_exchange(handle, expected, value);
    if (found == expected)
        note_store(handle, value);
    return found;
}

static bool store_if_null(void *self, struct handle *handle, struct object *object) {
    return compare_and_store(self, handle, object, NULL) == NULL;
}

struct ref_counted_visit {
    weak_callback *visit;
    uintptr_t first, second;
};

static void visit_one(struct handle *handle, enum handle_kind kind, void *argument) {
    const struct ref_counted_visit *visit = argument;
    visit->visit(&handle->object, NULL, visit->first, visit->second);
}

/* In a pause. */
static void visit_ref_counted(void *self, weak_callback *visit, uintptr_t first, uintptr_t second) {
    handles_visit(collector_handles(the_collector()),
                  (struct handle_filter){HANDLES_OF(HANDLE_CONDITIONAL), SETS_OF(SET_IN_USE)}, WHOLE_TABLE,
                  visit_one, &(struct ref_counted_visit){visit, first, second});
}

/* ---- The store, which lasts as long as the process ---- */

static void keep_store(void *self) {}

static void destroy_store(void *self, void *store) {}

static bool contains(void *self, struct handle *handle) {
    return true;
}

static bool initialize(void *self) {
    return true;
}

static void *global_store(void *self) {
    static const struct handle_store_methods methods = {.uproot = keep_store,
                                                        .contains = contains,
                                                        .create = create,
                                                        .create_on_heap = create_on_heap,
                                                        .create_with_extra = create_with_extra,
                                                        .create_dependent = create_dependent,
                                                        .destructors = {keep_store, keep_store}};
    static const struct handle_store_methods *object = &methods;
    return &object;
}

void *handle_manager(void) {
    static const struct handle_manager_methods methods = {.initialize = initialize,
                                                          .shutdown = keep_store,
                                                          .global_store = global_store,
                                                          .create_store = global_store,
                                                          .destroy_store = destroy_store,
                                                          .create_global = create,
                                                          .duplicate = duplicate,
                                                          .destroy_of_type = destroy_of_type,
                                                          .destroy = destroy,
                                                          .set_extra = set_extra,
                                                          .extra = extra,
                                                          .store = store,
                                                          .store_if_null = store_if_null,
                                                          .set_dependent = set_dependent,
                                                          .dependent = dependent,
                                                          .compare_and_store = compare_and_store,
                                                          .type_of = type_of,
                                                          .visit_ref_counted = visit_ref_counted};
    static const struct handle_manager_methods *object = &methods;
    return &object;
}
