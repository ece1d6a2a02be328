/* Carries a heap through fork(), on the forking thread.
 *
 * The program is stopped and every lock is held across the fork, so the child gets a heap in which nothing is
 * half done. There only the forking thread is left; the collector's own threads start again when needed. */
#include "core/collect/locking.h"
#include "hosts/native/native.h"

static void each_minor_lock(harrow_heap *heap, void (*operation)(struct lock *)) {
    operation(&heap->type_lock);
    operation(&heap->finalizer.start_lock);
    instance_each_minor_lock(&heap->instance, operation);
}

static void forget_other_threads(harrow_heap *heap, const harrow_thread *survivor) {
    native_forget_threads(heap, survivor);
    if (!survivor || !survivor->is_finalizer) {
        heap->finalizer.is_started = heap->finalizer.is_unjoined = false;
        heap->finalizer.running_type = NULL;
        /* The one that it was running will never finish. */
        struct finalization *finalization = collector_finalization(collector_of(heap));
        finalization->finished_count = finalization->queued_count - finalization->ready_count;
        heap->finalizer.finished_count = (uint32_t)finalization->finished_count;
    }
    instance_forget_threads(&heap->instance);
}

void native_around_fork(void *self, enum fork_step step) {
    harrow_heap *heap = self;
    harrow_thread *thread = thread_key_get(heap->current_thread);
    switch (step) {
    case FORK_STEP_ASIDE:
        native_refuse_inside_callback(heap);
        if (thread)
            harrow_blocking_begin(thread);
        break;
    case FORK_STOP:
        collector_lock(collector_of(heap));
        collector_stop(collector_of(heap));
        break;
    case FORK_LOCK:
        each_minor_lock(heap, lock_acquire);
        break;
    case FORK_IN_PARENT:
    case FORK_IN_CHILD:
        each_minor_lock(heap, lock_release);
        if (step == FORK_IN_CHILD)
            forget_other_threads(heap, thread);
        collector_resume(collector_of(heap));
        collector_unlock(collector_of(heap));
        if (step == FORK_IN_CHILD)
            control_restart_in_child(heap->control);
        break;
    case FORK_STEP_BACK:
        if (thread)
            harrow_blocking_end(thread);
        break;
    }
}
