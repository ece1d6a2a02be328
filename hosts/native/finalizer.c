/* The finalizer thread, and the public API of finalization.
 *
 * The thread starts when there is first something to finalize. Its stack is scanned only while it runs a
 * finalizer, so that it keeps no finalized object alive. It works in passes, each of which empties the queue;
 * a waiter asks for a pass and waits for one that began after it asked. */
#include "hosts/native/native.h"

static const uint64_t stuck_after_ns = 5 * (uint64_t)NS_PER_S;
static const uint64_t restart_interval_ns = 100 * (uint64_t)NS_PER_MS;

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

static void run_pass(harrow_thread *thread) {
    harrow_blocking_end(thread);
    while (!load_relaxed(&thread->heap->finalizer.must_stop) && finalize_next(thread))
        harrow_safepoint(thread);
    harrow_blocking_begin(thread);
}

static void serve(harrow_thread *thread) {
    struct finalizer *finalizer = &thread->heap->finalizer;
    thread->is_scanned = false;
    thread->is_finalizer = true;
    harrow_blocking_begin(thread);
    for (;;) {
        uint32_t requested = load_ordered(&finalizer->passes_requested);
        if (load_ordered(&finalizer->must_stop))
            break;
        run_pass(thread);
        store_ordered(&finalizer->passes_done, requested);
        futex_wake_all(&finalizer->passes_done);
        while (load_ordered(&finalizer->passes_requested) == requested)
            futex_wait(&finalizer->passes_requested, requested, 0);
    }
    harrow_detach(thread);
}

static void *run_finalizers(void *argument) {
    harrow_heap *heap = argument;
    harrow_thread *thread;
    while (!(thread = harrow_attach(heap, HARROW_ATTACH_CONSERVATIVE)) &&
           !load_relaxed(&heap->finalizer.must_stop))
        sleep_ns(restart_interval_ns); /* until malloc has memory again */
    if (thread)
        serve(thread);
    return NULL;
}

/* Returns the number of the pass. If the thread cannot be started, the next request tries again. */
static uint32_t request_pass(harrow_heap *heap) {
    struct finalizer *finalizer = &heap->finalizer;
    uint32_t pass = add_ordered(&finalizer->passes_requested, 1) + 1;
    futex_wake_all(&finalizer->passes_requested);
    lock_acquire(&finalizer->start_lock);
    if (!finalizer->is_started && !load_ordered(&finalizer->must_stop))
        finalizer->is_started = helper_thread_start(&finalizer->thread, "harrow-final", run_finalizers, heap);
    lock_release(&finalizer->start_lock);
    return pass;
}

void native_wake_finalizer(harrow_heap *heap) {
    if (instance_ready_finalizer_count(&heap->instance))
        request_pass(heap);
}

void native_stop_finalizer(harrow_heap *heap) {
    store_ordered(&heap->finalizer.must_stop, true);
    request_pass(heap);
    if (heap->finalizer.is_started)
        pthread_join(heap->finalizer.thread, NULL);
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
        return fail_with(&thread->error, "out of memory for another finalizer registration");
    __atomic_fetch_and(object_header_bits(object), ~HEADER_FINALIZED, __ATOMIC_RELAXED);
    return true;
}

bool harrow_dispose(harrow_thread *thread, void *object) {
    const uint32_t disposed = HEADER_FINALIZER_SUPPRESSED | HEADER_FINALIZED;
    uint32_t *header = object_header_bits(object), bits = load_relaxed(header);
    do {
        if (!type_of(object)->finalizer || (bits & disposed))
            return false;
    } while (!compare_exchange(header, &bits, bits | disposed));
    bool was_scanned = thread->is_scanned;
    thread->is_scanned = true;
    call_finalizer(thread, object);
    harrow_keep_alive(object);
    thread->is_scanned = was_scanned;
    return true;
}

void harrow_wait_for_finalizers(harrow_thread *thread) {
    harrow_heap *heap = thread->heap;
    if (thread->is_finalizer ||
        !handles_were_created(collector_handles(collector_of(heap)), HANDLES_OF(HANDLE_FINALIZABLE)))
        return;
    harrow_blocking_begin(thread);
    uint32_t pass = request_pass(heap);
    for (uint32_t done; (int32_t)((done = load_ordered(&heap->finalizer.passes_done)) - pass) < 0;
         request_pass(heap))
        futex_wait(&heap->finalizer.passes_done, done, restart_interval_ns);
    harrow_blocking_end(thread);
}
