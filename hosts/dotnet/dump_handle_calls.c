/* Reports each change of a handle to dump.c. The runtime makes them all through two tables of methods. At the
 * first out-of-memory those are exchanged for copies that lead here, so until then handles pay nothing.
 *
 * The holder of the collection lock exchanges them, and then any thread may enter. */
#include "hosts/dotnet/dump.h"
#include "hosts/dotnet/dump_parts.h"

static const struct handle_manager_methods *manager;
static const struct handle_store_methods *store;

static struct handle *report(struct handle *handle) {
    if (handle && dump_follows())
        dump_note_handle(handle, handle_kind_of(handle));
    return handle;
}

static struct handle *create(void *self, struct object *object, int type) {
    return report(store->create(self, object, type));
}

static struct handle *create_on_heap(void *self, struct object *object, int type, int heap) {
    return report(store->create_on_heap(self, object, type, heap));
}

static struct handle *create_with_extra(void *self, struct object *object, int type, void *extra) {
    return report(store->create_with_extra(self, object, type, extra));
}

static struct handle *create_dependent(void *self, struct object *object, struct object *dependent) {
    return report(store->create_dependent(self, object, dependent));
}

static struct handle *create_global(void *self, struct object *object, int type) {
    return report(manager->create_global(self, object, type));
}

static struct handle *duplicate(void *self, struct handle *handle) {
    return report(manager->duplicate(self, handle));
}

/* A destroyed handle can still be read, but its block may no longer tell its kind. */
static void destroy(void *self, struct handle *handle) {
    enum handle_kind kind = handle_kind_of(handle);
    manager->destroy(self, handle);
    if (dump_follows())
        dump_note_handle(handle, kind);
}

static void destroy_of_type(void *self, struct handle *handle, int type) {
    destroy(self, handle);
}

static void set_extra(void *self, struct handle *handle, int type, void *extra) {
    manager->set_extra(self, handle, type, extra);
    report(handle);
}

static void store_in_handle(void *self, struct handle *handle, struct object *object) {
    manager->store(self, handle, object);
    report(handle);
}

static bool store_if_null(void *self, struct handle *handle, struct object *object) {
    bool is_stored = manager->store_if_null(self, handle, object);
    report(handle);
    return is_stored;
}

static void set_dependent(void *self, struct handle *handle, struct object *dependent) {
    manager->set_dependent(self, handle, dependent);
    report(handle);
}

static struct object *compare_and_store(void *self, struct handle *handle, struct object *value,
                                        struct object *expected) {
    struct object *held = manager->compare_and_store(self, handle, value, expected);
    report(handle);
    return held;
}

void dump_intercept_handle_calls(void) {
    static struct handle_manager_methods manager_copy;
    static struct handle_store_methods store_copy;
    if (manager)
        return;
    const struct handle_manager_methods **manager_object =
        (const struct handle_manager_methods **)handle_manager();
    manager = *manager_object;
    const struct handle_store_methods **store_object =
        (const struct handle_store_methods **)manager->global_store((void *)manager_object);
    store = *store_object;

    store_copy = *store;
    store_copy.create = create;
    store_copy.create_on_heap = create_on_heap;
    store_copy.create_with_extra = create_with_extra;
    store_copy.create_dependent = create_dependent;
    store_release(store_object, &store_copy);

    manager_copy = *manager;
    manager_copy.create_global = create_global;
    manager_copy.duplicate = duplicate;
    manager_copy.destroy = destroy;
    manager_copy.destroy_of_type = destroy_of_type;
    manager_copy.set_extra = set_extra;
    manager_copy.store = store_in_handle;
    manager_copy.store_if_null = store_if_null;
    manager_copy.set_dependent = set_dependent;
    manager_copy.compare_and_store = compare_and_store;
    store_release(manager_object, &manager_copy);
}
