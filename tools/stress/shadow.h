/* The model: for each object of the graph, a shadow outside the heap that says what it must contain.
 * A shadow has one owner at a time, and only that actor enters. */
#ifndef TOOLS_STRESS_SHADOW_H
#define TOOLS_STRESS_SHADOW_H

#include <harrow/harrow.h>

struct actor;
struct stress;

enum shape { SHAPE_NODE, SHAPE_REFERENCES, SHAPE_ENTRIES, SHAPE_BYTES, SHAPE_COUNT };

enum { NODE_SLOTS = 4 };

struct shadow {
    uint64_t id; /* the object's contents derive from it */
    enum shape shape;
    unsigned slot_count;
    size_t bytes;
    uint32_t hash;          /* 0 until it is asked for */
    int generation;         /* as last seen */
    void *pinned_address;   /* if it is in the pinned space */
    harrow_handle *weak;    /* for some: shows a loss before the memory is used again */
    struct shadow *slots[]; /* for NULL or a tagged value, that same word */
};

/* What a slot holds, beside what it should. `object` goes stale at a safepoint. */
struct value {
    void *object;
    struct shadow *shadow;
};

static inline bool shadow_is_object(const struct shadow *shadow) {
    return shadow && ((uintptr_t)shadow & 7) == 0;
}

bool shadow_define_types(struct stress *stress, harrow_error *error);

/* A new object with `length` empty slots (or bytes), or NULL if it was refused. A safepoint. */
struct value shadow_new(struct actor *actor, enum shape shape, unsigned length, bool is_pinned);
/* Forgets a subtree. Reads no object. */
void shadow_release(struct stress *stress, struct shadow *shadow);

void **shadow_slot(struct value holder, unsigned index);
/* A node refers back to its holder, which gives the graph its cycles and shared objects. */
void shadow_set_holder(struct actor *actor, struct value value, void *holder);

/* Each counts a failure and returns false unless the object, or its whole subtree, is as it should be. */
bool shadow_check(struct actor *actor, struct value value, const void *holder);
bool shadow_check_subtree(struct actor *actor, struct value value, const void *holder);

#endif
