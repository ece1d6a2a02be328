/* Attaching threads, and stopping them.
 *
 * The collector sets a thread's stop_requested and then reads its is_running; the thread sets is_running and
 * then reads stop_requested. Both are sequentially consistent, so one of them always sees the other: no
 * thread runs in a pause. The collector holds thread_lock throughout, so threads neither come nor go. */
#include "core/collect/stalls.h"
#include "core/refs/releases.h"
#include "hosts/native/stack.h"
#include "instance/allocate.h"

#include <stdlib.h>
#include <string.h>

static const uint64_t give_up_after_ns = 20 * (uint64_t)NS_PER_MS;
static const uint64_t warning_wait_ns = 5 * (uint64_t)NS_PER_S;

/* ---- The thread's side ---- */

ALWAYS_INLINE void stop_running(harrow_thread *thread) {
    if (unlikely(release_stock_has_resources(&thread->release_stock)))
        release_stock_give_back(collector_handles(collector_of(thread->heap)), &thread->release_stock);
    store_release(&thread->is_running, false);
}

void harrow_blocking_begin(harrow_thread *thread) {
    if (thread->blocking_depth++)
        return;
    if (thread->is_scanned)
        stack_leave_copy(thread);
    stop_running(thread);
}

static bool try_to_run(harrow_thread *thread) {
    store_ordered(&thread->is_running, true);
    if (!load_ordered(&thread->state.stop_requested))
        return true;
    store_release(&thread->is_running, false);
    return false;
}

static void wait_to_run(harrow_thread *thread) {
    uint64_t held_since_ns = collector_begin_hold(collector_of(thread->heap));
    do
        gate_pass(&thread->heap->resumed);
    while (!try_to_run(thread));
    collector_end_hold(collector_of(thread->heap), held_since_ns);
}

void harrow_blocking_end(harrow_thread *thread) {
    if (!thread->blocking_depth)
        report_fatal("harrow_blocking_end was called outside a blocking region");
    if (--thread->blocking_depth)
        return;
    if (!gate_is_open(&thread->heap->resumed) || !try_to_run(thread))
        wait_to_run(thread);
    stack_take_back(thread);
}

/* This frame holds the caller's registers, and the argument, which may be the only pointer into an object.
 * Reading that at the end also keeps the frame from giving way to a tail call. */
NEVER_INLINE void harrow_call_blocked(harrow_thread *thread, void (*function)(void *), void *argument) {
    void *volatile kept_argument = argument;
    __builtin_unwind_init();
    if (!thread->blocking_depth++) {
        if (thread->is_scanned)
            stack_leave_in_place(thread);
        stop_running(thread);
    }
    function(argument);
    harrow_blocking_end(thread);
    (void)kept_argument;
}

static void do_nothing(void *unused) {
    (void)unused;
}

void harrow_safepoint_slow(harrow_thread *thread) {
    harrow_call_blocked(thread, do_nothing, NULL);
}

void native_while_blocked(void *self, void (*body)(void *), void *argument) {
    native_refuse_inside_callback(self);
    harrow_thread *thread = thread_key_get(((harrow_heap *)self)->current_thread);
    if (thread)
        harrow_call_blocked(thread, body, argument);
    else
        body(argument);
}

bool native_is_program_thread(void *self) {
    return thread_key_get(((harrow_heap *)self)->current_thread) != NULL;
}

/* A pause holds the lock, and with it a thread that comes or goes. */
static void lock_thread_list(harrow_heap *heap) {
    uint64_t held_since_ns = lock_is_taken(&heap->thread_lock) ? collector_begin_hold(collector_of(heap)) : 0;
    lock_acquire(&heap->thread_lock);
    if (held_since_ns)
        collector_end_hold(collector_of(heap), held_since_ns);
}

/* Every allocation reads and writes the inline state, so it keeps clear of the first-level cache sets that
 * all page-aligned data crowds into. On AMD two lines of one set can share a way-predictor tag and evict each
 * other at every access, which makes allocation four times as slow. */
static harrow_thread *allocate_thread(void) {
    enum { CACHE_WAY_BYTES = 4096, CROWDED_BYTES = 512 };
    char *block =
        aligned_alloc(UNSHARED_BYTES, CROWDED_BYTES + round_up(sizeof(harrow_thread), UNSHARED_BYTES));
    if (!block)
        return NULL;
    bool is_crowded = address_of(block) % CACHE_WAY_BYTES < CROWDED_BYTES;
    harrow_thread *thread = (harrow_thread *)(block + (is_crowded ? CROWDED_BYTES : 0));
    memset(thread, 0, sizeof *thread);
    thread->block = block;
    return thread;
}

static void free_thread(harrow_thread *thread) {
    free(thread->stack.copy.words);
    free(thread->block);
}

harrow_thread *harrow_attach(harrow_heap *heap, unsigned flags) {
    if (thread_key_get(heap->current_thread))
        return null_with(NULL, "this thread is attached to the heap already; harrow_enter allows that");
    harrow_thread *thread = allocate_thread();
    if (!thread)
        return null_with(NULL, "out of memory for another thread");
    const struct space *space = space_of(heap);
    thread->state.generations = space->map.ages.origin;
    thread->state.cards = space->cards.origin;
    thread->state.heap_base = space->map.base;
    thread->state.heap_bytes = space->map.bytes;
    thread->state.address_mask = address_of(strip_tag(&space->map, UINTPTR_MAX));
    thread->heap = heap;
    thread->id = thread_self();
    thread->os_id = thread_system_number();
    thread->hash_state = now_ns() ^ hash_word((uint64_t)thread->os_id);
    thread->is_running = true;
    thread->is_scanned = !(flags & HARROW_ATTACH_EXACT);
    if (!stack_prepare(thread) || !thread_exit_list(&thread->exit) ||
        !thread_key_set(heap->current_thread, thread)) {
        thread_exit_claim(&thread->exit);
        free_thread(thread);
        return null_with(NULL, "out of memory for another thread");
    }
    lock_thread_list(heap);
    thread->state.watching_writes = heap->watching_writes;
    if ((thread->next = heap->threads))
        thread->next->previous = thread;
    heap->threads = thread;
    lock_release(&heap->thread_lock);
    return thread;
}

static void unlist(harrow_heap *heap, harrow_thread *thread) {
    instance_retire_context(&heap->instance, &thread->context);
    pinned_block_retire(space_of(heap), &thread->pinned);
    release_stock_give_back(collector_handles(collector_of(heap)), &thread->release_stock);
    *(thread->previous ? &thread->previous->next : &heap->threads) = thread->next;
    if (thread->next)
        thread->next->previous = thread->previous;
}

void harrow_detach(harrow_thread *thread) {
    harrow_heap *heap = thread->heap;
    if (thread->entry_depth)
        report_fatal("harrow_detach or harrow_destroy was called before harrow_leave");
    if (!thread->blocking_depth)
        thread->is_scanned = false; /* it has no more use for its references */
    harrow_blocking_begin(thread);
    thread_exit_claim(&thread->exit);
    thread_key_set(heap->current_thread, NULL);
    lock_thread_list(heap);
    unlist(heap, thread);
    lock_release(&heap->thread_lock);
    free_thread(thread);
}

/* A thread that ends while attached would hold up every collection. Its frames are gone by now. */
void native_detach_at_exit(void *attachment) {
    harrow_thread *thread = attachment;
    if (!thread_exit_claim_own(&thread->exit))
        return;
    store_relaxed(&thread->state.frames, NULL);
    thread->entry_depth = 0;
    if (thread->blocking_depth) {
        thread->blocking_depth = 1;
        harrow_blocking_end(thread);
    }
    harrow_detach(thread);
}

/* A thread that is ending at this moment detaches itself, and is waited for. */
void native_detach_the_rest(harrow_heap *heap) {
    for (struct backoff backoff = {0};; backoff_wait(&backoff)) {
        lock_acquire(&heap->thread_lock);
        for (harrow_thread *thread = heap->threads, *next; thread; thread = next) {
            next = thread->next;
            if (!thread_exit_claim(&thread->exit))
                continue;
            if (thread->entry_depth)
                report_fatal("harrow_destroy was called while thread %d had entered the heap and not left",
                             thread->os_id);
            unlist(heap, thread);
            free_thread(thread);
        }
        bool has_any = heap->threads;
        lock_release(&heap->thread_lock);
        if (!has_any)
            return;
    }
}

/* ---- The collector's side ---- */

static void warn_about(const harrow_thread *thread) {
    char name[THREAD_NAME_BYTES];
    thread_read_name(thread->id, name);
    report_warning("a collection has waited %d s for thread %d (%s) to reach a safepoint; "
                   "put harrow_blocking_begin and _end around waits, and harrow_safepoint in long loops; "
                   "in a library, call harrow_leave before returning to the host",
                   (int)(warning_wait_ns / NS_PER_S), thread->os_id, name);
}

static bool wait_until_stopped(const harrow_thread *thread, bool may_give_up, uint64_t started_ns) {
    bool has_warned = false;
    for (struct backoff backoff = {0}; load_ordered(&thread->is_running); backoff_wait(&backoff)) {
        uint64_t waited_ns = now_ns() - started_ns;
        if (may_give_up && waited_ns > give_up_after_ns)
            return false;
        if (!has_warned && (has_warned = waited_ns > warning_wait_ns))
            warn_about(thread);
    }
    return true;
}

bool native_stop_threads(void *self, bool may_give_up) {
    harrow_heap *heap = self;
    lock_acquire(&heap->thread_lock);
    gate_close(&heap->resumed);
    for (harrow_thread *thread = heap->threads; thread; thread = thread->next)
        store_ordered(&thread->state.stop_requested, true);
    uint64_t started_ns = now_ns();
    for (const harrow_thread *thread = heap->threads; thread; thread = thread->next) {
        if (!wait_until_stopped(thread, may_give_up, started_ns)) {
            native_resume_threads(heap);
            return false;
        }
    }
    return true;
}

void native_resume_threads(void *self) {
    harrow_heap *heap = self;
    for (harrow_thread *thread = heap->threads; thread; thread = thread->next) {
        stack_require_known(thread);
        store_release(&thread->state.stop_requested, false);
    }
    gate_open(&heap->resumed);
    lock_release(&heap->thread_lock);
}

void native_visit_contexts(void *self, context_visitor *visit, void *context) {
    for (harrow_thread *thread = ((harrow_heap *)self)->threads; thread; thread = thread->next) {
        visit(&thread->context, context);
        pinned_block_retire(space_of(self), &thread->pinned);
        release_stock_give_back(collector_handles(collector_of(self)), &thread->release_stock);
    }
}

void native_watch_writes(void *self, bool enabled) {
    harrow_heap *heap = self;
    if (heap->watching_writes == enabled)
        return;
    heap->watching_writes = enabled;
    for (harrow_thread *thread = heap->threads; thread; thread = thread->next)
        thread->state.watching_writes = enabled;
}

void native_forget_threads(harrow_heap *heap, const harrow_thread *survivor) {
    for (harrow_thread *thread = heap->threads, *next; thread; thread = next) {
        next = thread->next;
        if (thread == survivor) {
            thread->os_id = thread_system_number();
        } else {
            thread_exit_claim(&thread->exit);
            unlist(heap, thread);
            free_thread(thread);
        }
    }
}
