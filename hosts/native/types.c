/* Builds types in the core's format from the program's specs. Types live in chunks that last as long as the
 * heap, so that Verify can tell whether an address is one. Any thread may enter. */
#include "hosts/native/native.h"
#include "instance/allocate.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 64 << 10, MAX_ELEMENT_BYTES = UINT16_MAX, MAX_STRUCT_BYTES = INT32_MAX };
enum { KNOWN_FLAGS = HARROW_TYPE_ARRAY | HARROW_TYPE_CRITICAL_FINALIZER };

/* As object_bytes, this sends harrow_new to the slow path. */
static const uintptr_t never_inline_bytes = (uintptr_t)1 << 62;

struct type_chunk {
    struct type_chunk *next;
    size_t used_bytes, capacity_bytes; /* the first under type_lock */
    char bytes[];
};

static void *allocate_in_chunk(harrow_heap *heap, size_t bytes) {
    lock_acquire(&heap->type_lock);
    struct type_chunk *chunk = heap->type_chunks;
    if (!chunk || chunk->used_bytes + bytes > chunk->capacity_bytes) {
        size_t capacity_bytes = larger(bytes, CHUNK_BYTES);
        if ((chunk = calloc(1, sizeof *chunk + capacity_bytes))) {
            chunk->next = heap->type_chunks;
            chunk->capacity_bytes = capacity_bytes;
            store_release(&heap->type_chunks, chunk);
        }
    }
    void *memory = chunk ? chunk->bytes + chunk->used_bytes : NULL;
    if (chunk)
        chunk->used_bytes += round_up(bytes, WORD_BYTES);
    lock_release(&heap->type_lock);
    return memory;
}

const char *native_type_name(void *self, const struct type *layout) {
    const harrow_type *type = (const harrow_type *)layout;
    for (const struct type_chunk *chunk = load_acquire(&((harrow_heap *)self)->type_chunks); chunk;
         chunk = chunk->next)
        if (address_of(type) - address_of(chunk->bytes) <= chunk->capacity_bytes - sizeof *type)
            return address_of(type) % WORD_BYTES == 0 && type->self == type ? type->name : NULL;
    return NULL;
}

void native_free_types(harrow_heap *heap) {
    for (struct type_chunk *chunk; (chunk = heap->type_chunks);) {
        heap->type_chunks = chunk->next;
        free(chunk);
    }
}

/* ---- Checking a spec ---- */

static const char *fault_in_shape(const harrow_type_spec *spec) {
    if (spec->flags & ~(unsigned)KNOWN_FLAGS)
        return "it has flags that this version does not know";
    if ((spec->flags & HARROW_TYPE_CRITICAL_FINALIZER) &&
        (!spec->finalizer || (spec->flags & HARROW_TYPE_ARRAY)))
        return "only a struct with a finalizer can have a critical one";
    if (spec->reference_count && !spec->reference_offsets)
        return "reference_offsets is NULL";
    if (spec->reference_count > spec->bytes / WORD_BYTES)
        return "it has more references than fit in its bytes";
    if (!(spec->flags & HARROW_TYPE_ARRAY))
        return spec->bytes < sizeof(harrow_object) || spec->bytes > MAX_STRUCT_BYTES
                   ? "its bytes must cover a harrow_object and be under 2 GiB"
                   : NULL;
    if (spec->bytes == 0 || spec->bytes > MAX_ELEMENT_BYTES)
        return "an element must be 1 to 65535 bytes";
    return spec->reference_count && spec->bytes % WORD_BYTES
               ? "an element with references must be a multiple of 8 bytes"
               : NULL;
}

static const char *fault_in_offsets(const harrow_type_spec *spec, const size_t *sorted) {
    for (size_t i = 0; i < spec->reference_count; i++) {
        if (sorted[i] % WORD_BYTES || sorted[i] > spec->bytes - WORD_BYTES)
            return "a reference offset is not 8-aligned, or is past the end";
        if (sorted[i] == 0 && !(spec->flags & HARROW_TYPE_ARRAY))
            return "a reference is at offset 0, where the harrow_object must be";
        if (i > 0 && sorted[i] == sorted[i - 1])
            return "a reference offset is listed twice";
    }
    return NULL;
}

static int compare_offsets(const void *a, const void *b) {
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* ---- Building ---- */

static void set_layout(harrow_type *type, const harrow_type_spec *spec, size_t large_object_bytes) {
    type->inline_layout.object_bytes = never_inline_bytes;
    if (spec->flags & HARROW_TYPE_ARRAY) {
        type->layout =
            (struct type){TYPE_IS_ARRAY | (uint32_t)spec->bytes, HEADER_BYTES + ARRAY_ELEMENTS_OFFSET};
        type->inline_layout.array_length_bound =
            (large_object_bytes - 1 - type->layout.base_bytes) / spec->bytes + 1;
    } else {
        type->layout.base_bytes =
            (uint32_t)larger(round_up(HEADER_BYTES + spec->bytes, WORD_BYTES), MIN_OBJECT_BYTES);
        if (type->layout.base_bytes < large_object_bytes)
            type->inline_layout.object_bytes = type->layout.base_bytes;
    }
    if (spec->reference_count) {
        type->layout.flags |= TYPE_HAS_REFERENCES;
        type->allocation_flags |= ALLOCATE_HAS_REFERENCES;
    }
}

/* Registration is on the slow path. */
static void set_finalizer(harrow_type *type, const harrow_type_spec *spec) {
    type->finalizer = spec->finalizer;
    type->finalizer_data = spec->finalizer_data;
    type->layout.flags |=
        TYPE_HAS_FINALIZER | (spec->flags & HARROW_TYPE_CRITICAL_FINALIZER ? TYPE_FINALIZER_IS_CRITICAL : 0);
    type->allocation_flags |= ALLOCATE_FINALIZABLE;
    type->inline_layout.object_bytes = never_inline_bytes;
    type->inline_layout.array_length_bound = 0;
}

static const harrow_type *build(harrow_heap *heap, const harrow_type_spec *spec,
                                const size_t *sorted_offsets) {
    size_t front_bytes = descriptor_bytes(spec->reference_count), name_bytes = strlen(spec->name) + 1;
    char *memory = allocate_in_chunk(heap, front_bytes + sizeof(harrow_type) + name_bytes);
    if (!memory)
        return NULL;
    harrow_type *type = (harrow_type *)(memory + front_bytes);
    type->self = type;
    type->number = add_relaxed(&heap->type_count, 1);
    type->name = memcpy(type + 1, spec->name, name_bytes);
    set_layout(type, spec, space_of(heap)->large_object_bytes);
    if (spec->finalizer)
        set_finalizer(type, spec);
    descriptor_write(&type->layout, sorted_offsets, spec->reference_count);
    return type;
}

const harrow_type *harrow_define_type(harrow_heap *heap, const harrow_type_spec *given, harrow_error *error) {
    if (given->size < offsetof(harrow_type_spec, reference_offsets))
        return null_with(error, "a harrow_type_spec's size field must be set to its sizeof");
    harrow_type_spec spec = {0};
    memcpy(&spec, given, smaller(given->size, sizeof spec));
    spec.name = spec.name ? spec.name : "(unnamed)";
    const char *fault = fault_in_shape(&spec);
    size_t *offsets = fault ? NULL : calloc(spec.reference_count + 1, sizeof *offsets);
    if (offsets && spec.reference_count) {
        memcpy(offsets, spec.reference_offsets, spec.reference_count * sizeof *offsets);
        qsort(offsets, spec.reference_count, sizeof *offsets, compare_offsets);
        fault = fault_in_offsets(&spec, offsets);
    }
    const harrow_type *type = offsets && !fault ? build(heap, &spec, offsets) : NULL;
    free(offsets);
    return type ? type : null_with(error, "type %s: %s", spec.name, fault ? fault : "out of memory");
}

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
