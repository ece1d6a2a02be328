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

static void append_one(struct ready_queue *queue, struct handle *registration) {
    store_relaxed(&registration->next_ready, registration);
    append(queue, (struct ready_queue){registration, registration});
}

void ready_batch_add(struct ready_batch *batch, struct handle *registration, bool is_critical) {
    append_one(is_critical ? &batch->critical : &batch->ordinary, registration);
    batch->count++;
}

void ready_batch_add_guarded(struct ready_batch *batch, struct handle *registration) {
    append_one(&batch->guarded, registration);
    batch->guarded_count++;
}

void ready_batch_merge(struct ready_batch *batch, const struct ready_batch *other) {
    append(&batch->ordinary, other->ordinary);
    append(&batch->critical, other->critical);
    append(&batch->guarded, other->guarded);
    batch->count += other->count;
    batch->guarded_count += other->guarded_count;
}

void finalization_enqueue(struct finalization *finalization, const struct ready_batch *batch) {
    lock_acquire(&finalization->lock);
    append(&finalization->queue, batch->ordinary);
    append(&finalization->queue, batch->critical);
    append(&finalization->guarded, batch->guarded);
    add_relaxed(&finalization->guarded_count, batch->guarded_count);
    add_relaxed(&finalization->ready_count, batch->count);
    add_relaxed(&finalization->queued_count, batch->count);
    lock_release(&finalization->lock);
}

static struct handle *dequeue(struct ready_queue *queue, size_t *count) {
    struct handle *registration = queue->first;
    if (!registration)
        return NULL;
    if (registration == queue->last)
        *queue = (struct ready_queue){0};
    else
        queue->first = registration->next_ready;
    subtract_relaxed(count, 1);
    return registration;
}

static struct object *unregister(struct handle *registration) {
    if (!registration)
        return NULL;
    struct object *object = registration->object;
    handle_destroy(registration);
    return object;
}

struct object *finalization_take(struct finalization *finalization) {
    lock_acquire(&finalization->lock);
    store_relaxed(&finalization->finished_count, finalization->queued_count - finalization->ready_count);
    struct handle *registration = dequeue(&finalization->queue, &finalization->ready_count);
    if (registration)
        store_relaxed(&finalization->taker, thread_self());
    lock_release(&finalization->lock);
    return unregister(registration);
}

struct object *finalization_take_guarded(struct finalization *finalization) {
    if (!load_relaxed(&finalization->guarded_count))
        return NULL;
    lock_acquire(&finalization->lock);
    struct handle *registration = dequeue(&finalization->guarded, &finalization->guarded_count);
    lock_release(&finalization->lock);
    return unregister(registration);
}
