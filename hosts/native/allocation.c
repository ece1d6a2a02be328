/* The slow paths of allocation, and identity hashes. For running threads. */
#include "core/refs/releases.h"
#include "hosts/native/native.h"
#include "instance/allocate.h"

_Static_assert(offsetof(harrow_thread, state.limit) == offsetof(harrow_thread, context.limit),
               "the inline allocator must bump the context");

static void *no_memory_for(harrow_thread *thread, size_t bytes) {
    harrow_error cause;
    instance_describe_no_memory(&thread->heap->instance, bytes, cause.message, sizeof cause.message);
    inspector_note_out_of_memory(&thread->heap->inspector, bytes);
    return null_with(NULL, "%s", cause.message);
}

static struct object *take_memory(harrow_thread *thread, size_t bytes, unsigned flags) {
    struct instance *instance = &thread->heap->instance;
    if (thread->blocking_depth)
        report_fatal("a thread allocated inside a blocking region, or after harrow_leave");
    uint64_t held_since_ns = load_relaxed(&thread->state.stop_requested) ? now_ns() : 0;
    harrow_safepoint(thread);
    struct object *object = instance_allocate(instance, &thread->context, bytes, flags, held_since_ns);
    return object ? object : no_memory_for(thread, bytes);
}

static struct object *take_pinned_memory(harrow_thread *thread, size_t bytes, unsigned flags) {
    struct space *space = space_of(thread->heap);
    struct object *object =
        load_relaxed(&thread->state.stop_requested) ? NULL : pinned_block_take(space, &thread->pinned, bytes);
    if (object)
        return object;
    size_t block_bytes = pinned_block_next_bytes(&thread->pinned, bytes);
    pinned_block_retire(space, &thread->pinned);
    if ((object = take_memory(thread, block_bytes, flags)))
        thread->pinned =
            (struct pinned_block){address_of(object) + bytes, address_of(object) + block_bytes, block_bytes};
    return object;
}

/* ---- Objects that own something outside the heap ---- */

static void run_all_releases(void *handles) {
    releases_run_all(handles);
}

void native_run_releases(harrow_heap *heap) {
    struct handle_table *handles = collector_handles(collector_of(heap));
    if (releases_are_waiting(handles))
        native_while_blocked(heap, run_all_releases, handles);
}

static struct handle *take_owners_handle(harrow_thread *thread) {
    struct collector *collector = collector_of(thread->heap);
    if (thread->release_stock.bits ||
        release_stock_refill(collector_handles(collector), backend_handle_shard(collector_backend(collector)),
                             &thread->release_stock))
        return release_stock_take(&thread->release_stock);
    return instance_allocate_handle(&thread->heap->instance, HANDLE_OWNER);
}

/* ---- Any object ---- */

/* The type goes last, since the background marker takes it to mean that the object is ready. */
static struct object *allocate_typed(harrow_thread *thread, const harrow_type *type, size_t length,
                                     unsigned flags) {
    size_t bytes = type->layout.base_bytes + length * type->inline_layout.element_bytes;
    struct instance *instance = &thread->heap->instance;
    if ((type->layout.flags & TYPE_IS_IMMOVABLE) && bytes >= instance->space->large_object_bytes)
        flags |= ALLOCATE_PINNED;
    struct handle *listing = NULL, *owners = NULL;
    if ((type->custom.is_ambiguous && !(listing = instance_allocate_handle(instance, HANDLE_AMBIGUOUS))) ||
        (type->resource.release && !(owners = take_owners_handle(thread)))) {
        handle_fill_or_destroy(listing, NULL);
        return no_memory_for(thread, bytes);
    }
    /* Stress and no-GC regions count each object. */
    bool shares_block = (flags & (ALLOCATE_PINNED | ALLOCATE_FINALIZABLE)) == ALLOCATE_PINNED &&
                        !instance->fixed.stress_allocations && !load_relaxed(&instance->no_gc.is_active);
    struct object *object = shares_block ? take_pinned_memory(thread, round_up(bytes, WORD_BYTES), flags)
                                         : take_memory(thread, bytes, flags);
    if (object) {
        if (length)
            store_relaxed(&object->length, (uint32_t)length);
        store_release(&object->type, &type->layout);
        release_fence();
    }
    handle_fill_or_destroy(listing, object);
    handle_fill_or_destroy(owners, object);
    return object;
}

/* The edge to a type's owner is stored by no barrier. The owner is held until there is an object to hold it.
 */
static NEVER_INLINE struct object *allocate_owned(harrow_thread *thread, const harrow_type *type,
                                                  size_t length, unsigned flags) {
    void *owner = harrow_type_owner(type);
    harrow_frame frame;
    harrow_push_frame(thread, &frame, (void *)&owner, 1);
    struct object *object = allocate_typed(thread, type, length, flags);
    harrow_pop_frame(thread, &frame);
    if (object)
        harrow_store_slow(thread, object, owner);
    return object;
}

static void *allocate(harrow_thread *thread, const harrow_type *type, size_t length, unsigned flags) {
    return (type->owner ? allocate_owned : allocate_typed)(thread, type, length,
                                                           type->allocation_flags | flags);
}

static NEVER_INLINE void *allocate_struct(harrow_thread *thread, const harrow_type *type, unsigned flags) {
    if (type->layout.flags & TYPE_IS_ARRAY)
        return null_with(NULL, "%s is an array type, so it needs a length", type->name);
    return allocate(thread, type, 0, flags);
}

static void *allocate_array(harrow_thread *thread, const harrow_type *type, size_t length, unsigned flags) {
    if (!(type->layout.flags & TYPE_IS_ARRAY))
        return null_with(NULL, "%s is not an array type", type->name);
    if (length > UINT32_MAX)
        return null_with(NULL, "an array of %s cannot have %zu elements: the most is %u", type->name, length,
                         UINT32_MAX);
    return allocate(thread, type, length, flags);
}

void *harrow_new_slow(harrow_thread *thread, const harrow_type *type) {
    uintptr_t object = thread->state.next;
    if (object + type->listed_bytes > thread->state.limit || !thread->release_stock.bits)
        return allocate_struct(thread, type, 0);
    thread->state.next = object + type->listed_bytes;
    object_at(object)->type = &type->layout;
    store_release(&release_stock_take(&thread->release_stock)->object, object_at(object));
    return object_at(object);
}

void *harrow_new_array_slow(harrow_thread *thread, const harrow_type *type, size_t length) {
    return allocate_array(thread, type, length, 0);
}

void *harrow_new_pinned(harrow_thread *thread, const harrow_type *type) {
    return allocate_struct(thread, type, ALLOCATE_PINNED);
}

void *harrow_new_pinned_array(harrow_thread *thread, const harrow_type *type, size_t length) {
    return allocate_array(thread, type, length, ALLOCATE_PINNED);
}

/* In the lower half of the header word. It comes from a linear congruential generator's high bits. */
uint32_t harrow_identity_hash(harrow_thread *thread, void *object) {
    if (!space_of(thread->heap)->map.header_bytes)
        report_fatal("harrow_identity_hash needs a header, and this heap's format has none");
    uint32_t *stored = object_header_bits(object) - 1, hash = load_relaxed(stored);
    while (!hash) {
        thread->hash_state = thread->hash_state * 6364136223846793005u + 1442695040888963407u;
        uint32_t fresh = (uint32_t)(thread->hash_state >> 32);
        if (compare_exchange(stored, &hash, fresh))
            hash = fresh;
    }
    return hash;
}
