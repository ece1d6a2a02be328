/* Keeps a heap's types. They are indexed by address, so that Verify can tell whether something is one. Any
 * thread may enter. */
#include "core/heap/commit.h"
#include "hosts/native/native.h"

#include <malloc.h>
#include <search.h>
#include <stdlib.h>

static int compare_addresses(const void *a, const void *b) {
    return (address_of(a) > address_of(b)) - (address_of(a) < address_of(b));
}

static void free_type(void *type) {
    free(((harrow_type *)type)->block);
}

/* With its node in the index. */
static size_t type_bytes(const harrow_type *type) {
    return malloc_usable_size(type->block) + 4 * sizeof(void *);
}

static bool enlist(harrow_heap *heap, harrow_type *type) {
    lock_acquire(&heap->type_lock);
    bool is_listed = tsearch(type, &heap->type_index, compare_addresses);
    if (is_listed && type->owner)
        type->next_owned = heap->owned_types, heap->owned_types = type;
    lock_release(&heap->type_lock);
    return is_listed;
}

const char *native_type_name(void *self, const struct type *layout) {
    harrow_heap *heap = self;
    lock_acquire(&heap->type_lock);
    bool is_type = tfind(layout, &heap->type_index, compare_addresses);
    lock_release(&heap->type_lock);
    return is_type ? ((const harrow_type *)layout)->name : NULL;
}

const char *native_field_name(const struct type *layout, size_t offset) {
    const harrow_field *field = field_names_find(&((const harrow_type *)layout)->field_names, offset);
    return field ? field->name : NULL;
}

void native_free_types(harrow_heap *heap) {
    tdestroy(heap->type_index, free_type);
}

static const harrow_type *define(harrow_heap *heap, const harrow_type_spec *spec, struct handle *owner,
                                 harrow_error *error) {
    harrow_type *type = native_build_type(space_of(heap), spec, error);
    if (!type)
        return NULL;
    if ((type->owner = owner))
        type->layout.flags |= TYPE_IS_COLLECTIBLE;
    if (type->finalizer)
        native_foresee_finalizers(heap);
    if (!!type->finalizer + !!type->resource.release + type->custom.is_ambiguous > 1)
        store_relaxed(&heap->instance.no_gc.objects_may_take_two_handles, true);
    size_t charged_bytes = owner ? type_bytes(type) : 0;
    if (!owner || instance_charge(&heap->instance, charged_bytes)) {
        if (enlist(heap, type))
            return type;
        commit_refund(space_of(heap), charged_bytes);
    }
    fail_with(error, "type %s: out of memory", type->name);
    free_type(type);
    return NULL;
}

const harrow_type *harrow_define_type(harrow_heap *heap, const harrow_type_spec *spec, harrow_error *error) {
    return define(heap, spec, NULL, error);
}

/* ---- Types with an owner ---- */

const harrow_type *harrow_define_owned_type(harrow_thread *thread, const harrow_type_spec *spec, void *owner,
                                            harrow_error *error) {
    harrow_heap *heap = thread->heap;
    if (!is_reference(&space_of(heap)->map, owner))
        return null_with(error, "a type's owner must be the address, with no tag, of an object of its heap");
    struct handle *handle = instance_create_handle(&heap->instance, HANDLE_LONG_WEAK, owner);
    const harrow_type *type = handle ? define(heap, spec, handle, error) : null_with(error, "out of memory");
    if (handle && !type)
        handle_destroy(handle);
    return type;
}

void *harrow_type_owner(const harrow_type *type) {
    return type->owner ? load_acquire(&type->owner->object) : NULL;
}

struct object *native_type_owner(void *self, struct object *object) {
    (void)self;
    return harrow_type_owner((const harrow_type *)load_acquire(&object->type));
}

/* Even a dead object keeps the owner until it has been collected itself, so none of these types has any left.
 */
void native_free_orphaned_types(harrow_heap *heap) {
    harrow_type *orphans = NULL;
    lock_acquire(&heap->type_lock);
    for (harrow_type **link = &heap->owned_types, *type; (type = *link);) {
        if (harrow_type_owner(type)) {
            link = &type->next_owned;
            continue;
        }
        *link = type->next_owned;
        tdelete(type, &heap->type_index, compare_addresses);
        type->next_owned = orphans, orphans = type;
    }
    lock_release(&heap->type_lock);
    for (harrow_type *type; (type = orphans); free_type(type)) {
        orphans = type->next_owned;
        handle_destroy(type->owner);
        commit_refund(space_of(heap), type_bytes(type));
    }
}

/* ---- Ready-made types ---- */

bool native_define_builtin_types(harrow_heap *heap) {
    harrow_type_spec bytes = {.size = sizeof bytes, .name = "byte[]", .bytes = 1, .flags = HARROW_TYPE_ARRAY};
    harrow_type_spec references = {.size = sizeof references,
                                   .name = "reference[]",
                                   .bytes = sizeof(void *),
                                   .reference_offsets = &(size_t){0},
                                   .reference_count = 1,
                                   .flags = HARROW_TYPE_ARRAY};
    heap->byte_array_type = harrow_define_type(heap, &bytes, NULL);
    heap->reference_array_type = harrow_define_type(heap, &references, NULL);
    return heap->byte_array_type && heap->reference_array_type;
}

const char *harrow_type_name(const harrow_type *type) {
    return type->name;
}

const harrow_type *harrow_reference_array_type(const harrow_heap *heap) {
    return heap->reference_array_type;
}

const harrow_type *harrow_byte_array_type(const harrow_heap *heap) {
    return heap->byte_array_type;
}
