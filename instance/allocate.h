/* The one loop of allocate, collect and retry. For a running thread of the program. */
#ifndef INSTANCE_ALLOCATE_H
#define INSTANCE_ALLOCATE_H

#include "instance/instance.h"

/* As .NET numbers them. */
enum allocation_flags {
    ALLOCATE_FINALIZABLE = 0x01,
    ALLOCATE_HAS_REFERENCES = 0x02,
    ALLOCATE_ZEROING_OPTIONAL = 0x10, /* of the elements; only without references */
    ALLOCATE_LARGE = 0x20,            /* implied by the size */
    ALLOCATE_PINNED = 0x40,
};

/* Returns zeroed memory, in which the host must write a type before this thread's next safepoint; or NULL,
 * once a full compaction has not made room. `bytes` need not be rounded. `held_since_ns` is when the thread
 * began to wait at a safepoint just before, or 0.
 *
 * A large or pinned object needs a release fence after its type. The program may publish it with a plain
 * store, and a marker that finds it there must see its type and any mark. */
struct object *instance_allocate(struct instance *instance, struct allocation_context *context, size_t bytes,
                                 unsigned flags, uint64_t held_since_ns);

/* Registers a new object for finalization. The context must have a spare registration. */
static inline void context_register(struct allocation_context *context, struct object *object) {
    context->spare_registrations =
        address_of(handle_use_spare((struct handle *)(uintptr_t)context->spare_registrations, object));
}

/* An empty handle, for an object that is about to be allocated. It is a safepoint, and fails as an
 * allocation does. */
struct handle *instance_allocate_handle(struct instance *instance, enum handle_kind kind);

/* Once that allocation has succeeded or failed. Either argument may be NULL. */
static inline void handle_fill_or_destroy(struct handle *handle, struct object *object) {
    if (handle && object)
        handle_store(handle, &handle->object, object);
    else if (handle)
        handle_destroy(handle);
}

/* For a thread that ends, running or not. It must not overlap a pause. */
void instance_retire_context(struct instance *instance, struct allocation_context *context);

/* Says why either function returned NULL. */
void instance_describe_no_memory(const struct instance *instance, size_t bytes, char *message,
                                 size_t capacity);

#endif
