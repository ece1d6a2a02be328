/* What the word in a slot, root or handle refers to.
 *
 * Whoever describes a slot says whether it holds a pointer or a value, and the word is read in that way
 * alone: a number in a value slot may have the very bits of a pointer. No state; any thread. */
#ifndef CORE_HEAP_SLOTS_H
#define CORE_HEAP_SLOTS_H

#include "core/heap/space.h"

/* If `*word` is a reference, replaces it by the object's address and returns true. Without tags, a value is a
 * pointer. */
ALWAYS_INLINE bool decode_slot(const struct address_map *map, bool holds_value, struct object **word) {
    const struct tagging *tagging = map->tagging;
    if (!holds_value || !tagging)
        return is_reference(map, *word);
    uintptr_t value = address_of(*word);
    if ((value & tagging->prefix_mask) != tagging->prefix ||
        !in_space(map, object_at(value & tagging->address_mask)) ||
        !(tagging->reference_tags >> (value >> tagging->tag_shift & tagging->tag_mask) & 1))
        return false;
    *word = object_at(value & tagging->address_mask);
    return true;
}

/* The same for a word whose kind of slot is not known. It may take a number for a reference, so it is only
 * for deciding that the slot needs a look. */
ALWAYS_INLINE bool decode_either_way(const struct address_map *map, struct object **word) {
    return is_reference(map, *word) || (unlikely(map->tagging) && decode_slot(map, true, word));
}

/* Beside the program, a tag and its word cannot be read as one. So there a word counts only if it is the
 * address of an object of gen2, which is all that a cycle cares for. If its tag then says that it is no
 * reference, it may be stale, or the tag may be about to change: only a pause can tell. */
ALWAYS_INLINE enum tag_meaning meaning_of_tag(const struct space *space, const uint8_t *tag, bool holds_value,
                                              struct object *word) {
    enum tag_meaning meaning = (enum tag_meaning)space->tag_bytes.meanings[load_relaxed(tag)];
    if (space->is_paused)
        return meaning;
    if (!decode_slot(&space->map, holds_value, &word) || age_at(&space->map, word) != AGE_GEN2 ||
        !bitmap_test(space->map.starts, word) || !published_type(word))
        return TAG_NO_REFERENCE;
    return meaning == TAG_NO_REFERENCE ? TAG_IN_DOUBT : meaning;
}

static inline bool tag_means_reference(enum tag_meaning meaning) {
    return meaning == TAG_REFERENCE || meaning == TAG_NEVER_WEAK;
}

/* The address that a word stands for if it is a reference, of whichever kind. */
ALWAYS_INLINE struct object *strip_tag(const struct address_map *map, uintptr_t word) {
    return object_at(map->tagging ? word & map->tagging->address_mask : word);
}

/* The word that refers to `to` as `word` does to `from`. */
ALWAYS_INLINE struct object *redirect(const struct object *word, const struct object *from,
                                      const struct object *to) {
    return object_at(address_of(word) - address_of(from) + address_of(to));
}

/* A hot loop is compiled once more for the usual format, which has no tags, with a copy of the map in which
 * that is constant. Whether there are headers costs a loop too little to matter. */
ALWAYS_INLINE bool has_usual_format(const struct address_map *map) {
    return !map->tagging;
}

ALWAYS_INLINE struct address_map map_for_loop(const struct address_map *map, bool is_usual) {
    struct address_map copy = *map;
    if (is_usual)
        copy.tagging = NULL;
    return copy;
}

#endif
