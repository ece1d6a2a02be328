/* Finalization. A registration is a handle, which is weak until its object is found dead. It then joins a
 * ready queue and is strong until the host's finalizer thread takes it. So queueing needs no memory.
 * Registrations add up: an object is finalized once for each.
 *
 * A guarded object goes the same way, but to a second queue, from which the program takes it when it likes.
 *
 * Running threads register and take; the collector queues, in a pause. */
#ifndef CORE_REFS_FINALIZATION_H
#define CORE_REFS_FINALIZATION_H

#include "core/refs/handles.h"

struct ready_queue {
    struct handle *first, *last; /* the last links to itself, so a queued handle's link is never null */
};

/* The registrations that one trace has found dead. It starts zeroed. */
struct ready_batch {
    struct ready_queue ordinary, critical, guarded;
    size_t count, guarded_count; /* the first is of the two kinds of finalizer */
};

enum { EAGER_TYPE_COUNT = 32 };

struct finalization {
    struct lock lock;
    struct ready_queue queue, guarded;
    size_t guarded_count;    /* read without the lock */
    size_t ready_count;      /* read without the lock, as are the next two */
    uint64_t queued_count;   /* ever */
    uint64_t finished_count; /* of those: the taker has come back for the next */
    thread_id taker;         /* the host's finalizer thread, once it has taken one; atomic */
    const struct type *eager_types[EAGER_TYPE_COUNT]; /* some that the host has finalized eagerly; atomic */
};

/* Only the address within a page is the same in every run, which a simulated one needs in order to replay. */
ALWAYS_INLINE const struct type **eager_type_entry(struct finalization *finalization,
                                                   const struct type *type) {
    return &finalization->eager_types[(hash_word(address_of(type) % 4096) >> 32) % EAGER_TYPE_COUNT];
}

static inline uint64_t finalization_finished_count(const struct finalization *finalization) {
    return load_relaxed(&finalization->finished_count);
}

static inline bool registration_is_ready(const struct handle *registration) {
    return load_relaxed(&registration->next_ready) != NULL;
}

static inline bool handle_is_ready(const struct handle *handle, enum handle_kind kind) {
    return (HANDLES_OF(kind) & REGISTRATIONS) && registration_is_ready(handle);
}

/* Cancels one finalization. Suppressions do not add up. */
void finalization_suppress(struct object *object);

/* Undoes a suppression, and returns whether there was one. */
ALWAYS_INLINE bool finalization_unsuppress(struct object *object) {
    uint32_t *bits = object_header_bits(object);
    return (load_relaxed(bits) & HEADER_FINALIZER_SUPPRESSED) &&
           (and_relaxed(bits, ~HEADER_FINALIZER_SUPPRESSED) & HEADER_FINALIZER_SUPPRESSED);
}

/* For a registration whose object is dead, but still readable. */
void ready_batch_add(struct ready_batch *batch, struct handle *registration, bool is_critical);
void ready_batch_add_guarded(struct ready_batch *batch, struct handle *registration);
void ready_batch_merge(struct ready_batch *batch, const struct ready_batch *other);

/* Queues the batch behind all earlier ones, with its critical finalizers last. That is enough for an ordinary
 * finalizer to find what it owns intact, since an object is never found dead before its owner. */
void finalization_enqueue(struct finalization *finalization, const struct ready_batch *batch);

/* The next object to finalize, or NULL. From now on the caller keeps it alive. */
struct object *finalization_take(struct finalization *finalization);
struct object *finalization_take_guarded(struct finalization *finalization);

#endif
