/* See finalization.h. */
#include "core/refs/finalization.h"

void finalization_suppress(struct object *object) {
    or_relaxed(object_header_bits(object), HEADER_FINALIZER_SUPPRESSED);
}

bool finalization_unsuppress(struct object *object) {
    uint32_t *bits = object_header_bits(object);
    return (load_relaxed(bits) & HEADER_FINALIZER_SUPPRESSED) &&
           (__atomic_fetch_and(bits, ~HEADER_FINALIZER_SUPPRESSED, __ATOMIC_RELAXED) &
            HEADER_FINALIZER_SUPPRESSED);
}

void finalization_enqueue(struct finalization *finalization, struct handle *registration) {
    bool is_critical = type_finalizer_is_critical(registration->object->type);
    struct ready_queue *queue = is_critical ? &finalization->critical : &finalization->ordinary;
    lock_acquire(&finalization->lock);
    registration->next_ready = registration;
    *(queue->last ? &queue->last->next_ready : &queue->first) = registration;
    queue->last = registration;
    add_relaxed(&finalization->ready_count, 1);
    lock_release(&finalization->lock);
}

struct object *finalization_take(struct finalization *finalization) {
    lock_acquire(&finalization->lock);
    struct ready_queue *queue =
        finalization->ordinary.first ? &finalization->ordinary : &finalization->critical;
    struct handle *registration = queue->first;
    if (registration) {
        if (registration == queue->last)
            *queue = (struct ready_queue){0};
        else
            queue->first = registration->next_ready;
        subtract_relaxed(&finalization->ready_count, 1);
    }
    lock_release(&finalization->lock);
    if (!registration)
        return NULL;
    struct object *object = registration->object;
    handle_destroy(registration);
    return object;
}
