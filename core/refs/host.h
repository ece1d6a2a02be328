/* What the core asks of its host, which owns the threads, the roots and the types. Off the hot paths.
 * An entry marked optional may be NULL. */
#ifndef CORE_REFS_HOST_H
#define CORE_REFS_HOST_H

#include "core/heap/nursery.h"

struct handle_batch;

/* As .NET numbers them. */
enum root_flags { ROOT_INTERIOR = 1 << 0, ROOT_PINNED = 1 << 1 };

enum root_pass {
    ROOTS_GATHER,  /* reads every root */
    ROOTS_FORWARD, /* updates those that do not pin; a slot may be visited twice */
    ROOTS_SLIDE,   /* the same, but each slot must be updated only once */
};

struct root_visitor {
    enum root_pass pass;
    enum generation generation;
    void (*visit)(struct root_visitor *visitor, struct object **slot, unsigned flags);
    void *context;
};

/* Returns where the object is now, or NULL if it is dead. */
typedef struct object *weak_visitor(struct object *object, void *context);

typedef void context_visitor(struct allocation_context *allocation_context, void *context);

/* Where the objects of a type say what they own outside the heap: see releases.h. */
typedef void release_function(void *pointer);
struct resource_layout {
    release_function *release;
    size_t offset, bytes_offset; /* the second may be 0 */
};

ALWAYS_INLINE size_t resource_bytes(const struct resource_layout *layout, const void *object) {
    return layout->bytes_offset ? *(const size_t *)(address_of(object) + layout->bytes_offset) : 0;
}

struct host {
    void *self;
    unsigned processor_limit; /* its own count of the usable processors, or 0 */
    /* How much of a span is zeroed at a time. Little is still in the first-level cache when the program
     * fills it; much takes the host's slow path less often. */
    size_t zeroed_ahead_bytes;
    struct format format;
    uint32_t critical_finalizer_flag; /* in its types */

    /* Runs `body` in a state in which this thread, if it is the program's, holds up no pause. A thread of the
     * program takes the collection lock only in there. */
    void (*while_blocked)(void *self, void (*body)(void *), void *argument);

    bool (*is_program_thread)(void *self); /* whether the caller is one; the collector's own are not */

    /* Returns false if it gave up on a thread that is slow to answer. */
    bool (*stop_threads)(void *self, bool may_give_up);
    void (*resume_threads)(void *self);

    /* The rest is called with the threads stopped, up to `type_owner`. */
    void (*visit_contexts)(void *self, context_visitor *visit, void *context);

    /* Reports part `share` of the roots. Workers call this at the same time, once for each share. */
    void (*visit_roots)(void *self, struct root_visitor *visitor, unsigned share, unsigned share_count);

    /* Optional: the course of one trace. `generation` is gen2 if any of gen2 may die or move. */
    void (*trace_begins)(void *self, enum generation generation);
    void (*roots_are_traced)(void *self, enum generation generation);
    void (*trace_ends)(void *self, enum generation generation, bool has_demoted);

    /* Optional: true if it did, which goes by the type alone. The handles that this destroys may go in the
     * batch, which is NULL until the host has finalized an object of this type. */
    bool (*finalize_eagerly)(void *self, struct object *object, struct handle_batch *destroyed);

    size_t resource_layout_offset; /* in the types of the objects that it lists as owners */
    void (*visit_weak_table)(void *self, weak_visitor *visit, void *context); /* optional */
    /* Optional. They are left out of `visit_roots`, but for ROOTS_SLIDE, when only live ones remain. */
    void (*visit_weak_roots)(void *self, bool are_short, weak_visitor *visit, void *context);
    bool (*is_strongly_held)(void *self, struct object *object); /* for conditional handles */
    void (*watch_writes)(void *self, bool enabled);              /* in every pause, changed or not */

    /* The object that an instance of a collectible type keeps alive, or NULL. Markers ask too. */
    struct object *(*type_owner)(void *self, struct object *object);

    /* For Verify's messages. NULL if `type` is not one. */
    const char *(*type_name)(void *self, const struct type *type);
    const char *(*field_name)(const struct type *type, size_t offset); /* optional; NULL if it has none */

    /* Optional: the heap is no longer small. On a running thread, and it must be no safepoint. */
    void (*has_grown)(void *self);

    /* Optional: on the timer thread, a few times a second, under no lock. */
    void (*tick)(void *self);
};

#endif
