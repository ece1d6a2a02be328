/* The finalizer thread, and the public API of finalization.
 *
 * A small heap among others has the thread only while there is work. Any other has it as soon as a type has a
 * finalizer: by the time that it has work, there may be no memory left for its stack, and only finalizers
 * could free any. Its stack is scanned only while it runs a finalizer, so that it keeps no finalized object
 * alive. The queue is first in, first out, so a waiter need only wait until as many have finished as had been
 * queued. */
#include "hosts/native/native.h"

static const uint64_t stuck_after_ns = 5 * (uint64_t)NS_PER_S;
static const uint64_t unwanted_after_ns = 3 * (uint64_t)NS_PER_S;
static const uint64_t restart_interval_ns = 100 * (uint64_t)NS_PER_MS;

/* While more are ready, waiters look again after so many, or after restart_interval_ns. */
enum { FINALIZERS_BETWEEN_WAKES = 256 };

/* In the header's upper half: the finalizer has been run or suppressed since the object was last registered.
 * Unlike a suppression it outlasts the object's death, after which an owner's finalizer may still reach it.
 */
#define HEADER_FINALIZED 0x1u

static const harrow_type *type_of(const void *object) {
    return ((const harrow_object *)object)->type;
}

static void call_finalizer(harrow_thread *thread, void *object) {
    type_of(object)->finalizer(thread, object, type_of(object)->finalizer_data);
}

/* ---- The thread ---- */

/* Uses up a suppression, or else notes that the finalizer runs. One step, so that harrow_dispose cannot tie.
 */
static bool claim_finalization(struct object *object) {
    uint32_t *header = object_header_bits(object), bits = load_relaxed(header);
    while (!compare_exchange(header, &bits,
                             bits & HEADER_FINALIZER_SUPPRESSED ? bits & ~HEADER_FINALIZER_SUPPRESSED
                                                                : bits | HEADER_FINALIZED))
        continue;
    return !(bits & HEADER_FINALIZER_SUPPRESSED);
}

static NEVER_INLINE bool finalize_next(harrow_thread *thread) {
    struct finalizer *finalizer = &thread->heap->finalizer;
    struct object *object = finalization_take(collector_finalization(collector_of(thread->heap)));
    if (object && claim_finalization(object)) {
        store_relaxed(&finalizer->running_since_ns, now_ns());
        store_release(&finalizer->running_type, type_of(object));
        thread->is_scanned = true;
        call_finalizer(thread, object);
        harrow_keep_alive(object);
        thread->is_scanned = false;
        store_release(&finalizer->running_type, NULL);
    }
    return object != NULL;
}

static void count_finished(struct finalizer *finalizer, size_t ready_count) {
    uint32_t count = add_ordered(&finalizer->finished_count, 1) + 1;
    if (load_ordered(&finalizer->waiter_count) && (count % FINALIZERS_BETWEEN_WAKES == 0 || !ready_count))
        futex_wake_all(&finalizer->finished_count);
}

static void empty_queue(harrow_thread *thread) {
    struct finalizer *finalizer = &thread->heap->finalizer;
    harrow_blocking_end(thread);
    while (!load_relaxed(&finalizer->must_stop) && finalize_next(thread)) {
        count_finished(finalizer, instance_ready_finalizer_count(&thread->heap->instance));
        harrow_safepoint(thread);
    }
    harrow_blocking_begin(thread);
}

static bool keeps_idle_thread(harrow_heap *heap) {
    return !space_is_small(space_of(heap)) || timer_client_count() == 1;
}

/* A waker counts itself before it takes the lock. So either this sees that, or the waker starts a new thread.
 */
static bool retire(struct finalizer *finalizer, uint32_t wake_count) {
    lock_acquire(&finalizer->start_lock);
    bool is_retired = load_ordered(&finalizer->wake_count) == wake_count;
    finalizer->is_started = !is_retired;
    lock_release(&finalizer->start_lock);
    return is_retired;
}

/* Returns the count of wakes that it has answered. */
static uint32_t serve(harrow_thread *thread) {
    struct finalizer *finalizer = &thread->heap->finalizer;
    thread->is_scanned = false;
    thread->is_finalizer = true;
    harrow_blocking_begin(thread);
    uint32_t wake_count = load_ordered(&finalizer->wake_count);
    while (!load_ordered(&finalizer->must_stop)) {
        empty_queue(thread);
        futex_wait(&finalizer->wake_count, wake_count, unwanted_after_ns);
        uint32_t answered_count = wake_count;
        wake_count = load_ordered(&finalizer->wake_count);
        if (wake_count == answered_count && !keeps_idle_thread(thread->heap))
            break;
    }
    harrow_detach(thread);
    return wake_count;
}

/* An ending thread runs the program's destructors of thread-local data, which may wait for anything. So only
 * its successor joins it, and does that last. */
static void *run_finalizers(void *argument) {
    harrow_heap *heap = argument;
    thread_id predecessor = heap->finalizer.predecessor;
    bool has_predecessor = heap->finalizer.has_predecessor;
    while (!load_ordered(&heap->finalizer.must_stop)) {
        harrow_thread *thread = harrow_attach(heap, HARROW_ATTACH_CONSERVATIVE);
        if (!thread)
            sleep_ns(restart_interval_ns); /* until malloc has memory again */
        else if (retire(&heap->finalizer, serve(thread)))
            break;
    }
    if (has_predecessor)
        thread_join(predecessor);
    return NULL;
}

/* If the thread cannot be started, the next call tries again. */
static void start_thread(harrow_heap *heap) {
    struct finalizer *finalizer = &heap->finalizer;
    lock_acquire(&finalizer->start_lock);
    if (!finalizer->is_started && !load_ordered(&finalizer->must_stop)) {
        finalizer->predecessor = finalizer->thread;
        finalizer->has_predecessor = finalizer->is_unjoined;
        finalizer->is_started =
            starter_start(heap->instance.starter, &finalizer->thread, "harrow-final", run_finalizers, heap);
        if (finalizer->is_started)
            finalizer->is_unjoined = true;
        else
            finalizer->thread = finalizer->predecessor;
    }
    lock_release(&finalizer->start_lock);
}

void native_prepare_finalizer(void *self) {
    harrow_heap *heap = self;
    if (load_relaxed(&heap->finalizer.is_foreseen) && keeps_idle_thread(heap)) {
        add_ordered(&heap->finalizer.wake_count, 1); /* for one that is about to retire */
        start_thread(heap);
    }
}

void native_foresee_finalizers(harrow_heap *heap) {
    store_relaxed(&heap->finalizer.is_foreseen, true);
    native_prepare_finalizer(heap);
}

static void wake_thread(harrow_heap *heap) {
    add_ordered(&heap->finalizer.wake_count, 1);
    futex_wake_all(&heap->finalizer.wake_count);
    start_thread(heap);
}

void native_wake_finalizer(harrow_heap *heap) {
    if (instance_ready_finalizer_count(&heap->instance))
        wake_thread(heap);
    else
        native_prepare_finalizer(heap);
}

void native_stop_finalizer(harrow_heap *heap) {
    store_ordered(&heap->finalizer.must_stop, true);
    wake_thread(heap);
    if (heap->finalizer.is_unjoined)
        thread_join(heap->finalizer.thread);
    heap->finalizer.is_unjoined = false;
}

const harrow_type *native_running_finalizer(const harrow_heap *heap, uint64_t *since_ns) {
    const harrow_type *type = load_acquire(&heap->finalizer.running_type);
    *since_ns = load_relaxed(&heap->finalizer.running_since_ns);
    return type;
}

void native_report_stuck_finalizer(void *self) {
    harrow_heap *heap = self;
    uint64_t since_ns;
    const harrow_type *type = native_running_finalizer(heap, &since_ns);
    if (!type || now_ns() - since_ns < stuck_after_ns || heap->finalizer.reported_since_ns == since_ns)
        return;
    heap->finalizer.reported_since_ns = since_ns;
    report_warning("the finalizer of type %s has been running for %d s; %zu more objects wait for it",
                   type->name, (int)(stuck_after_ns / NS_PER_S),
                   instance_ready_finalizer_count(&heap->instance));
}

/* ---- The API ---- */

void harrow_suppress_finalizer(harrow_thread *thread, void *object) {
    (void)thread;
    if (type_of(object)->finalizer)
        or_relaxed(object_header_bits(object), HEADER_FINALIZER_SUPPRESSED | HEADER_FINALIZED);
}

bool harrow_reregister_finalizer(harrow_thread *thread, void *object) {
    struct instance *instance = &thread->heap->instance;
    if (!type_of(object)->finalizer)
        return true;
    if (!finalization_unsuppress(object) && !instance_create_handle(instance, HANDLE_FINALIZABLE, object))
        return fail_with(NULL, "out of memory for another finalizer registration");
    and_relaxed(object_header_bits(object), ~HEADER_FINALIZED);
    return true;
}

bool harrow_dispose(harrow_thread *thread, void *object) {
    const uint32_t disposed = HEADER_FINALIZER_SUPPRESSED | HEADER_FINALIZED;
    if (!type_of(object)->finalizer)
        return false;
    uint32_t *header = object_header_bits(object), bits = load_relaxed(header);
    do {
        if (bits & disposed)
            return false;
    } while (!compare_exchange(header, &bits, bits | disposed));
    bool was_scanned = thread->is_scanned;
    if (!was_scanned)
        thread->stack.exact_from = address_of(__builtin_dwarf_cfa());
    thread->is_scanned = true;
    call_finalizer(thread, object);
    harrow_keep_alive(object);
    thread->is_scanned = was_scanned;
    if (!was_scanned)
        thread->stack.exact_from = 0;
    return true;
}

bool harrow_guard(harrow_thread *thread, void *object) {
    if (!is_reference(&space_of(thread->heap)->map, object))
        return fail_with(NULL, "harrow_guard needs the address of an object in this heap, without any tag");
    return instance_create_handle(&thread->heap->instance, HANDLE_GUARDED, object) ||
           fail_with(NULL, "out of memory for another guard");
}

void *harrow_take_dead(harrow_thread *thread) {
    return finalization_take_guarded(collector_finalization(collector_of(thread->heap)));
}

static void wait_for_queued(void *argument) {
    harrow_heap *heap = argument;
    struct finalizer *finalizer = &heap->finalizer;
    uint32_t queued_count = (uint32_t)load_relaxed(&collector_finalization(collector_of(heap))->queued_count);
    add_ordered(&finalizer->waiter_count, 1);
    for (uint32_t finished_count;
         (int32_t)((finished_count = load_ordered(&finalizer->finished_count)) - queued_count) < 0;) {
        wake_thread(heap);
        futex_wait(&finalizer->finished_count, finished_count, restart_interval_ns);
    }
    subtract_ordered(&finalizer->waiter_count, 1);
}

void harrow_wait_for_finalizers(harrow_thread *thread) {
    if (!thread->is_finalizer)
        harrow_call_blocked(thread, wait_for_queued, thread->heap);
}
