/* See finalization.h. */
#include "core/refs/finalization.h"

void finalization_suppress(struct object *object) {
    or_relaxed(object_header_bits(object), HEADER_FINALIZER_SUPPRESSED);
}

static void append(struct ready_queue *queue, struct ready_queue tail) {
    if (!tail.first)
        return;
    store_relaxed(queue->last ? &queue->last->next_ready : &queue->first, tail.first);
    queue->last = tail.last;
}

void ready_batch_add(struct ready_batch *batch, struct handle *registration, bool is_critical) {
    store_relaxed(&registration->next_ready, registration);
    append(is_critical ? &batch->critical : &batch->ordinary,
           (struct ready_queue){registration, registration});
    batch->count++;
}

void ready_batch_merge(struct ready_batch *batch, const struct ready_batch *other) {
    append(&batch->ordinary, other->ordinary);
    append(&batch->critical, other->critical);
    batch->count += other->count;
}

void finalization_enqueue(struct finalization *finalization, const struct ready_batch *batch) {
    lock_acquire(&finalization->lock);
    append(&finalization->queue, batch->ordinary);
    append(&finalization->queue, batch->critical);
    add_relaxed(&finalization->ready_count, batch->count);
    add_relaxed(&finalization->queued_count, batch->count);
    lock_release(&finalization->lock);
}

struct object *finalization_take(struct finalization *finalization) {
    lock_acquire(&finalization->lock);
    struct ready_queue *queue = &finalization->queue;
    struct handle *registration = queue->first;
    store_relaxed(&finalization->finished_count, finalization->queued_count - finalization->ready_count);
    if (registration) {
        if (registration == queue->last)
            *queue = (struct ready_queue){0};
        else
            queue->first = registration->next_ready;
        subtract_relaxed(&finalization->ready_count, 1);
        store_relaxed(&finalization->taker, pthread_self());
    }
    lock_release(&finalization->lock);
    if (!registration)
        return NULL;
    struct object *object = registration->object;
    handle_destroy(registration);
    return object;
}
