/* See shadow.h. */
#include "tools/stress/steering.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WEAK_HANDLE_ODDS = 8, IDENTITY_HASH_ODDS = 64, SAMPLED_BYTES = 64 };

struct node {
    harrow_object header;
    void *holder;
    uint64_t id;
    void *slots[NODE_SLOTS];
};

struct entry {
    uint64_t stamp;
    void *slot;
};

static const char *const shape_names[SHAPE_COUNT] = {"node", "reference array", "entry array", "byte array"};

bool shadow_define_types(struct stress *stress, harrow_error *error) {
    size_t node_offsets[NODE_SLOTS + 1] = {[NODE_SLOTS] = offsetof(struct node, holder)};
    for (size_t i = 0; i < NODE_SLOTS; i++)
        node_offsets[i] = offsetof(struct node, slots) + i * sizeof(void *);
    harrow_type_spec node = {.size = sizeof node,
                             .name = "node",
                             .bytes = sizeof(struct node),
                             .reference_offsets = node_offsets,
                             .reference_count = NODE_SLOTS + 1};
    harrow_type_spec entries = {.size = sizeof entries,
                                .name = "entry",
                                .bytes = sizeof(struct entry),
                                .reference_offsets = (const size_t[]){offsetof(struct entry, slot)},
                                .reference_count = 1,
                                .flags = HARROW_TYPE_ARRAY};
    const harrow_type **types = stress->shape_types;
    types[SHAPE_REFERENCES] = harrow_reference_array_type(stress->heap);
    types[SHAPE_BYTES] = harrow_byte_array_type(stress->heap);
    types[SHAPE_NODE] = harrow_define_type(stress->heap, &node, error);
    types[SHAPE_ENTRIES] = harrow_define_type(stress->heap, &entries, error);
    return types[SHAPE_NODE] && types[SHAPE_ENTRIES];
}

/* ---- Layout ---- */

/* An array's first element holds its id, and its slots follow. */
void **shadow_slot(struct value holder, unsigned index) {
    if (holder.shadow->shape == SHAPE_NODE)
        return &((struct node *)holder.object)->slots[index];
    if (holder.shadow->shape == SHAPE_ENTRIES)
        return &((struct entry *)harrow_elements(holder.object))[index + 1].slot;
    return (void **)harrow_elements(holder.object) + index + 1;
}

static uint64_t *id_word(struct value value) {
    return value.shadow->shape == SHAPE_NODE ? &((struct node *)value.object)->id
                                             : harrow_elements(value.object);
}

static size_t element_bytes(enum shape shape) {
    return shape == SHAPE_BYTES ? 1 : (shape == SHAPE_ENTRIES ? sizeof(struct entry) : sizeof(void *));
}

static size_t array_length(const struct shadow *shadow) {
    return (shadow->bytes - sizeof(harrow_array)) / element_bytes(shadow->shape);
}

/* Goes over samples of a byte array, from its last byte down. Returns false if one is not that of
 * `expected_id`, and gives each that of `new_id`. The id 0 stands for zeroed memory. */
static bool replace_samples(void *array, uint64_t expected_id, uint64_t new_id) {
    uint8_t *bytes = (uint8_t *)harrow_elements(array) + sizeof(uint64_t);
    ptrdiff_t count = (ptrdiff_t)(harrow_length(array) - sizeof(uint64_t));
    for (ptrdiff_t i = count - 1; i >= 0; i -= 1 + count / SAMPLED_BYTES) {
        if (bytes[i] != (uint8_t)(expected_id * (uint64_t)(i + 1) >> 32))
            return false;
        if (new_id != expected_id)
            bytes[i] = (uint8_t)(new_id * (uint64_t)(i + 1) >> 32);
    }
    return true;
}

void shadow_set_holder(struct actor *actor, struct value value, void *holder) {
    if (shadow_is_object(value.shadow) && value.shadow->shape == SHAPE_NODE)
        harrow_store(actor->thread, &((struct node *)value.object)->holder, holder);
}

/* ---- Birth and death ---- */

static void *allocate(struct actor *actor, const struct shadow *shadow, bool is_pinned) {
    harrow_thread *thread = actor->thread;
    const harrow_type *type = actor->stress->shape_types[shadow->shape];
    if (shadow->shape == SHAPE_NODE)
        return is_pinned ? harrow_new_pinned(thread, type) : harrow_new(thread, type);
    size_t length = array_length(shadow);
    return is_pinned ? harrow_new_pinned_array(thread, type, length) : harrow_new_array(thread, type, length);
}

static void fill(struct actor *actor, struct value value) {
    struct shadow *shadow = value.shadow;
    bool is_zero = *id_word(value) == 0;
    for (unsigned i = 0; i < shadow->slot_count; i++)
        is_zero &= !*shadow_slot(value, i);
    if (shadow->shape == SHAPE_BYTES)
        is_zero &= replace_samples(value.object, 0, shadow->id);
    stress_expect(actor->stress, is_zero, "a new %s at %p is not zeroed", shape_names[shadow->shape],
                  value.object);
    if (shadow->shape == SHAPE_REFERENCES)
        harrow_store(actor->thread, id_word(value), (void *)(uintptr_t)shadow->id);
    else
        *id_word(value) = shadow->id;
}

struct value shadow_new(struct actor *actor, enum shape shape, unsigned length, bool is_pinned) {
    unsigned slot_count = shape == SHAPE_BYTES ? 0 : (shape == SHAPE_NODE ? NODE_SLOTS : length);
    struct shadow *shadow = calloc(1, sizeof *shadow + slot_count * sizeof shadow->slots[0]);
    if (!shadow)
        return (struct value){0};
    size_t id_bytes = shape == SHAPE_ENTRIES ? sizeof(struct entry) : sizeof(uint64_t);
    shadow->id = next_random(&actor->random_state) | 1; /* tagged, for a reference array */
    shadow->shape = shape;
    shadow->slot_count = slot_count;
    shadow->bytes = shape == SHAPE_NODE ? sizeof(struct node)
                                        : sizeof(harrow_array) + id_bytes + length * element_bytes(shape);
    struct value value = {actor_allocated(actor, allocate(actor, shadow, is_pinned)), shadow};
    if (!value.object) {
        free(shadow);
        return (struct value){0};
    }
    fill(actor, value);
    if (is_pinned) {
        shadow->pinned_address = value.object;
        shadow->generation = HARROW_MAX_GENERATION;
    }
    if (actor_one_in(actor, WEAK_HANDLE_ODDS))
        shadow->weak = harrow_handle_new(
            actor->thread, actor_one_in(actor, 2) ? HARROW_HANDLE_SHORT_WEAK : HARROW_HANDLE_LONG_WEAK,
            value.object);
    add_relaxed(&actor->stress->live_bytes, shadow->bytes);
    return value;
}

void shadow_release(struct stress *stress, struct shadow *shadow) {
    if (!shadow_is_object(shadow))
        return;
    for (unsigned i = 0; i < shadow->slot_count; i++)
        shadow_release(stress, shadow->slots[i]);
    subtract_relaxed(&stress->live_bytes, shadow->bytes);
    harrow_handle_free(shadow->weak);
    free(shadow);
}

/* ---- Checking ---- */

/* What is wrong with the object, or NULL. It is read only once its address seems right. */
static const char *find_fault(struct actor *actor, struct value value, const void *holder) {
    struct shadow *shadow = value.shadow;
    int generation = harrow_generation_of(actor->thread, value.object);
    if (generation < 0)
        return "is lost: the reference to it leads out of the heap";
    if (shadow->weak && harrow_handle_get(shadow->weak) != value.object)
        return "is reachable, but its weak handle was cleared or leads elsewhere";
    if (shadow->pinned_address && shadow->pinned_address != value.object)
        return "has moved within the pinned space";
    if (((harrow_object *)value.object)->type != actor->stress->shape_types[shadow->shape] ||
        *id_word(value) != shadow->id)
        return "is lost: something else is in its place";
    if (shadow->shape != SHAPE_NODE && harrow_length(value.object) != array_length(shadow))
        return "has the wrong length";
    if (shadow->shape == SHAPE_BYTES && !replace_samples(value.object, shadow->id, shadow->id))
        return "has corrupted contents";
    if (shadow->shape == SHAPE_NODE && ((struct node *)value.object)->holder != holder)
        return "no longer refers to its holder";
    if (shadow->pinned_address && generation != HARROW_MAX_GENERATION)
        return "is in the pinned space, but not in gen2";
    if (shadow->hash && harrow_identity_hash(actor->thread, value.object) != shadow->hash)
        return "has another identity hash";
    shadow->generation = generation;
    return NULL;
}

bool shadow_check(struct actor *actor, struct value value, const void *holder) {
    struct shadow *shadow = value.shadow;
    if (!shadow_is_object(shadow))
        return stress_expect(actor->stress, value.object == (void *)shadow,
                             "a slot of %p changed from the non-reference %p to %p", holder, (void *)shadow,
                             value.object);
    const char *fault = find_fault(actor, value, holder);
    if (!stress_expect(actor->stress, !fault, "the %s %016" PRIx64 " at %p (gen%d, held by %p) %s",
                       shape_names[shadow->shape], shadow->id, value.object, shadow->generation, holder,
                       fault))
        return false;
    if (shadow->hash || !actor_one_in(actor, IDENTITY_HASH_ODDS))
        return true;
    shadow->hash = harrow_identity_hash(actor->thread, value.object);
    return stress_expect(actor->stress, shadow->hash, "the identity hash of %p is 0", value.object);
}

bool shadow_check_subtree(struct actor *actor, struct value value, const void *holder) {
    if (!shadow_check(actor, value, holder))
        return false;
    for (unsigned i = 0; shadow_is_object(value.shadow) && i < value.shadow->slot_count; i++) {
        struct value child = {*shadow_slot(value, i), value.shadow->slots[i]};
        if (!shadow_check_subtree(actor, child, value.object))
            return false;
    }
    return true;
}
