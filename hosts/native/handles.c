/* The public face of handles, which are the core's. For running threads. */
#include "hosts/native/native.h"

_Static_assert((int)HARROW_HANDLE_STRONG == HANDLE_STRONG && (int)HARROW_HANDLE_PINNED == HANDLE_PINNED &&
                   (int)HARROW_HANDLE_SHORT_WEAK == HANDLE_SHORT_WEAK &&
                   (int)HARROW_HANDLE_LONG_WEAK == HANDLE_LONG_WEAK &&
                   (int)HARROW_HANDLE_DEPENDENT == HANDLE_DEPENDENT,
               "the public kinds are the core's first");

struct harrow_handle {
    struct handle core;
};

static harrow_handle *create(harrow_thread *thread, harrow_handle_kind kind, bool holds_values, void *word) {
    struct instance *instance = &thread->heap->instance;
    if ((unsigned)kind > HARROW_HANDLE_DEPENDENT)
        return null_with(NULL, "%d is not a kind of handle", (int)kind);
    struct handle *handle = instance_create_handle(
        instance, (enum handle_kind)(kind + (holds_values ? HANDLE_OF_VALUES : 0)), word);
    return handle ? (harrow_handle *)handle : null_with(NULL, "out of memory for another handle");
}

harrow_handle *harrow_handle_new(harrow_thread *thread, harrow_handle_kind kind, void *object) {
    if (unlikely(thread->heap->instance.fixed.verify))
        native_warn_if_tagged(thread->heap, object, "handle");
    return create(thread, kind, false, object);
}

harrow_handle *harrow_handle_new_value(harrow_thread *thread, harrow_handle_kind kind, uint64_t value) {
    return create(thread, kind, true, object_at(value));
}

void harrow_handle_free(harrow_handle *handle) {
    if (handle)
        handle_destroy(&handle->core);
}

void *harrow_handle_get(const harrow_handle *handle) {
    return load_acquire(&handle->core.object);
}

void harrow_handle_set(harrow_handle *handle, void *object) {
    handle_store(&handle->core, &handle->core.object, object);
}

void *harrow_handle_get_dependent(const harrow_handle *handle) {
    return load_acquire(&handle->core.dependent);
}

bool harrow_handle_set_dependent(harrow_handle *handle, void *dependent) {
    if (handle_kind_of(&handle->core) != HANDLE_DEPENDENT)
        return fail_with(NULL, "only a handle of the kind HARROW_HANDLE_DEPENDENT has a dependent");
    handle_store(&handle->core, &handle->core.dependent, dependent);
    return true;
}
