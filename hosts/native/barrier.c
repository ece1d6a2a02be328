/* The slow path of the write barrier, and the bulk copy. For running threads. */
#include "core/heap/cards.h"
#include "core/heap/edges.h"
#include "hosts/native/native.h"

#include <string.h>

_Static_assert((int)HARROW_REGION_SHIFT == REGION_SHIFT && (int)HARROW_CARD_BYTE_SHIFT == CARD_BYTE_SHIFT &&
                   (int)HARROW_CARD_SHIFT == CARD_SHIFT,
               "the inline barrier must agree with the tables");

/* A young value needs no watch: its card leads to it, and it is born marked if it is promoted. Nor does an
 * old one that the marker has, unless references into its region are being logged. */
static void note_store(harrow_thread *thread, const void *slot, const void *value) {
    const struct space *space = space_of(thread->heap);
    count_work(WORK_STORE, 1);
    count_touch(slot);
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
    if (decode_either_way(&space_of(thread->heap)->map, &target))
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
        note_store(thread, edge.place, target);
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

static bool check_copy(const struct object *target, size_t to_index, const struct object *source,
                       size_t from_index, size_t count) {
    if (source->type != target->type || !(target->type->flags & TYPE_IS_ARRAY))
        return fail_with(NULL, "harrow_copy needs two arrays of one type");
    if (((const harrow_type *)target->type)->trace)
        return fail_with(NULL, "harrow_copy cannot copy arrays that have a trace callback");
    if (!is_within(target, to_index, count) || !is_within(source, from_index, count))
        return fail_with(NULL, "harrow_copy of %zu elements passes the end of an array", count);
    return true;
}

bool harrow_copy(harrow_thread *thread, void *to_array, size_t to_index, const void *from_array,
                 size_t from_index, size_t count) {
    const struct object *target = to_array, *source = from_array;
    if (!check_copy(target, to_index, source, from_index, count))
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
    if (!space_of(thread->heap)->tag_bytes.are_defined) {
        visit_edges(target, type, to, to + bytes, note_copied_edge, thread);
        return true;
    }
    /* Outside a pause, a visit leaves out the young targets of slots with a tag apart. */
    for (void **slot = (void **)to; slot < (void **)(to + bytes); slot++)
        harrow_store_slow(thread, (void *)slot, *slot);
    return true;
}

bool harrow_copy_with_safepoints(harrow_thread *thread, void *to_array, size_t to_index,
                                 const void *from_array, size_t from_index, size_t count) {
    enum { PIECE_BYTES = 128 << 10 };
    if (!check_copy(to_array, to_index, from_array, from_index, count))
        return false;
    size_t piece_count = PIECE_BYTES / type_element_bytes(((const struct object *)to_array)->type) + 1;
    bool goes_backwards = to_array == from_array && to_index > from_index;
    void *arrays[] = {to_array, (void *)from_array};
    harrow_frame frame;
    harrow_push_frame(thread, &frame, (void *)arrays, 2);
    for (size_t done = 0, length; (length = smaller(piece_count, count - done)); done += length) {
        size_t offset = goes_backwards ? count - done - length : done;
        harrow_copy(thread, arrays[0], to_index + offset, arrays[1], from_index + offset, length);
        harrow_safepoint(thread);
    }
    harrow_pop_frame(thread, &frame);
    return true;
}
