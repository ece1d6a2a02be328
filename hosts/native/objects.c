/* The slow paths of allocation and of the write barrier, the bulk copy and identity hashes. For running
 * threads. */
#include "core/heap/cards.h"
#include "core/heap/edges.h"
#include "hosts/native/native.h"
#include "instance/allocate.h"

#include <string.h>

_Static_assert((int)HARROW_REGION_SHIFT == REGION_SHIFT && (int)HARROW_CARD_BYTE_SHIFT == CARD_BYTE_SHIFT &&
                   (int)HARROW_CARD_SHIFT == CARD_SHIFT,
               "the inline barrier must agree with the tables");
_Static_assert(offsetof(harrow_thread, state.limit) == offsetof(harrow_thread, context.limit),
               "the inline allocator must bump the context");

/* ---- Allocation ---- */

static struct object *take_memory(harrow_thread *thread, size_t bytes, unsigned flags) {
    struct instance *instance = &thread->heap->instance;
    uint64_t held_since_ns = load_relaxed(&thread->state.stop_requested) ? now_ns() : 0;
    harrow_safepoint(thread);
    struct object *object = instance_allocate(instance, &thread->context, bytes, flags, held_since_ns);
    if (!object)
        instance_describe_no_memory(instance, bytes, thread->error.message, sizeof thread->error.message);
    return object;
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

/* The type goes last, since the background marker takes it to mean that the object is ready. */
static struct object *allocate_typed(harrow_thread *thread, const harrow_type *type, size_t length,
                                     unsigned flags) {
    size_t bytes = type->layout.base_bytes + length * type->inline_layout.element_bytes;
    bool shares_block = (flags & (ALLOCATE_PINNED | ALLOCATE_FINALIZABLE)) == ALLOCATE_PINNED &&
                        !thread->heap->instance.fixed.stress_allocations;
    struct object *object = shares_block ? take_pinned_memory(thread, round_up(bytes, WORD_BYTES), flags)
                                         : take_memory(thread, bytes, flags);
    if (!object)
        return NULL;
    if (length)
        store_relaxed(&object->length, (uint32_t)length);
    store_release(&object->type, &type->layout);
    release_fence();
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
    struct object *object =
        (type->owner ? allocate_owned : allocate_typed)(thread, type, length, type->allocation_flags | flags);
    if (object && type->custom.is_ambiguous &&
        !instance_create_handle(&thread->heap->instance, HANDLE_AMBIGUOUS, object))
        return null_with(&thread->error, "out of memory for listing an object of the conservative type %s",
                         type->name);
    return object;
}

static void *allocate_struct(harrow_thread *thread, const harrow_type *type, unsigned flags) {
    if (type->layout.flags & TYPE_IS_ARRAY)
        return null_with(&thread->error, "%s is an array type, so it needs a length", type->name);
    return allocate(thread, type, 0, flags);
}

static void *allocate_array(harrow_thread *thread, const harrow_type *type, size_t length, unsigned flags) {
    if (!(type->layout.flags & TYPE_IS_ARRAY))
        return null_with(&thread->error, "%s is not an array type", type->name);
    if (length > UINT32_MAX)
        return null_with(&thread->error, "an array of %s cannot have %zu elements: the most is %u",
                         type->name, length, UINT32_MAX);
    return allocate(thread, type, length, flags);
}

void *harrow_new_slow(harrow_thread *thread, const harrow_type *type) {
    return allocate_struct(thread, type, 0);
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

const char *harrow_last_error(const harrow_thread *thread) {
    return thread->error.message;
}

/* ---- The barrier ---- */

/* A young value needs no watch: its card leads to it, and it is born marked if it is promoted. Nor does an
 * old one that the marker has, unless references into its region are being logged. */
static void note_store(harrow_thread *thread, const void *slot, const void *value) {
    const struct space *space = space_of(thread->heap);
    uint8_t holder_age = age_at(&space->map, slot);
    if (age_at(&space->map, value) < holder_age)
        card_set(space, slot, true);
    else if (thread->state.watching_writes && holder_age == AGE_GEN2 &&
             ((space_is_being_marked(space) && !bitmap_test(space->map.marks, value)) ||
              is_tracked(space, value)))
        watch_set(space, slot);
}

void harrow_store_slow(harrow_thread *thread, void *slot, const void *value) {
    struct object *target = (struct object *)value;
    if (decode_reference(&space_of(thread->heap)->map, &target))
        note_store(thread, slot, target);
}

void harrow_note_written(harrow_thread *thread, const void *object) {
    const struct space *space = space_of(thread->heap);
    if (age_at(&space->map, object) == AGE_GEN0)
        return;
    uintptr_t end = address_of(object) - space->map.header_bytes + object_bytes(object);
    for (uintptr_t at = round_down(address_of(object), CARD_BYTES); at < end; at += CARD_BYTES) {
        card_set(space, (void *)at, true);
        if (thread->state.watching_writes)
            watch_set(space, (void *)at);
    }
}

ALWAYS_INLINE void note_copied_edge(void *context, struct edge edge) {
    harrow_thread *thread = context;
    const struct object *target = edge_target(space_of(thread->heap), edge);
    if (target)
        note_store(thread, edge.slot, target);
}

/* A word at a time, so that the background marker never reads half a reference. */
static void move_words(uintptr_t *to, const uintptr_t *from, size_t count) {
    if (to < from) {
        for (size_t i = 0; i < count; i++)
            store_relaxed(&to[i], from[i]);
    } else {
        for (size_t i = count; i-- > 0;)
            store_relaxed(&to[i], from[i]);
    }
}

static bool is_within(const struct object *array, size_t index, size_t count) {
    return index <= array->length && count <= array->length - index;
}

static bool check_copy(harrow_thread *thread, const struct object *target, size_t to_index,
                       const struct object *source, size_t from_index, size_t count) {
    if (source->type != target->type || !(target->type->flags & TYPE_IS_ARRAY))
        return fail_with(&thread->error, "harrow_copy needs two arrays of one type");
    if (((const harrow_type *)target->type)->trace)
        return fail_with(&thread->error, "harrow_copy cannot copy arrays that have a trace callback");
    if (!is_within(target, to_index, count) || !is_within(source, from_index, count))
        return fail_with(&thread->error, "harrow_copy of %zu elements passes the end of an array", count);
    return true;
}

bool harrow_copy(harrow_thread *thread, void *to_array, size_t to_index, const void *from_array,
                 size_t from_index, size_t count) {
    const struct object *target = to_array, *source = from_array;
    if (!check_copy(thread, target, to_index, source, from_index, count))
        return false;
    const struct type *type = target->type;
    size_t element_bytes = type_element_bytes(type), bytes = count * element_bytes;
    const struct address_map *map = &space_of(thread->heap)->map;
    size_t tail_offset = type->base_bytes - map->header_bytes;
    uintptr_t to = address_of(target) + tail_offset + to_index * element_bytes;
    uintptr_t from = address_of(source) + tail_offset + from_index * element_bytes;
    if (!((const harrow_type *)type)->custom.element_count || age_at(map, target) == AGE_GEN0) {
        memmove((void *)to, (const void *)from, bytes);
        return true;
    }
    move_words((uintptr_t *)to, (const uintptr_t *)from, bytes / WORD_BYTES);
    visit_edges(target, type, to, to + bytes, note_copied_edge, thread);
    return true;
}

bool harrow_copy_with_safepoints(harrow_thread *thread, void *to_array, size_t to_index,
                                 const void *from_array, size_t from_index, size_t count) {
    enum { PIECE_BYTES = 128 << 10 };
    if (!check_copy(thread, to_array, to_index, from_array, from_index, count))
        return false;
    size_t piece_count = PIECE_BYTES / type_element_bytes(((const struct object *)to_array)->type) + 1;
    bool goes_backwards = to_array == from_array && to_index > from_index;
    const struct address_map *map = &space_of(thread->heap)->map;
    uintptr_t tag = map->tagging
                        ? map->tagging->prefix | (uintptr_t)__builtin_ctzll(map->tagging->reference_tags)
                                                     << map->tagging->tag_shift
                        : 0;
    uintptr_t arrays[] = {address_of(to_array) + tag, address_of(from_array) + tag};
    harrow_frame frame;
    harrow_push_frame(thread, &frame, arrays, 2);
    for (size_t done = 0, length; (length = smaller(piece_count, count - done)); done += length) {
        size_t offset = goes_backwards ? count - done - length : done;
        harrow_copy(thread, (void *)(arrays[0] - tag), to_index + offset, (void *)(arrays[1] - tag),
                    from_index + offset, length);
        harrow_safepoint(thread);
    }
    harrow_pop_frame(thread, &frame);
    return true;
}
