/* Threads. A collection waits until every attached thread is at a safepoint or in a blocking region.
 * Allocation, harrow_safepoint, the end of a blocking region and explicit collection are safepoints. */
#ifndef HARROW_THREAD_H
#define HARROW_THREAD_H

#include <harrow/base.h>

HARROW_BEGIN_DECLS

/* The start of every harrow_thread. It is here for the inline functions; programs must not touch it. */
struct harrow_inline_state {
    uintptr_t generations; /* tables, as the address of the entry for address 0 */
    uintptr_t cards;
    uintptr_t heap_base;
    uintptr_t heap_bytes;
    uintptr_t address_mask; /* of the format; all ones if that has no tags */
    struct harrow_frame *frames;
    unsigned char stop_requested;
    unsigned char watching_writes;
    uintptr_t next;  /* address of the next object */
    uintptr_t limit; /* which `next` may not pass */
};

HARROW_INLINE struct harrow_inline_state *harrow_inline_state_of(harrow_thread *thread) {
    return (struct harrow_inline_state *)(void *)thread;
}

enum harrow_attach_flags {
    /* The thread's stack and registers are scanned, and what they point into stays alive and in place. */
    HARROW_ATTACH_CONSERVATIVE = 0,
    /* No scan: across a safepoint the thread keeps references only in exact roots (roots.h). */
    HARROW_ATTACH_EXACT = 1 << 0,
};

/* Lets the calling thread use the heap. Returns NULL if it is attached already or there is no memory.
 * A thread that is attached to several heaps runs in one at a time, and is in a blocking region for the rest.
 */
HARROW_API harrow_thread *harrow_attach(harrow_heap *heap, unsigned flags);
HARROW_API void harrow_detach(harrow_thread *thread);

HARROW_API void harrow_safepoint_slow(harrow_thread *thread);

/* Lets a waiting collection run. Call it in long loops that do not allocate. */
HARROW_INLINE void harrow_safepoint(harrow_thread *thread) {
    if (__builtin_expect(__atomic_load_n(&harrow_inline_state_of(thread)->stop_requested, __ATOMIC_RELAXED),
                         0))
        harrow_safepoint_slow(thread);
}

/* Calls `function`, which must return, in a blocking region. Put anything that may wait (a lock, a join, I/O)
 * in one, so that collections go on meanwhile. There the thread must not allocate, read or write references
 * or roots, or touch an object that can move. Of a conservative thread, only the frames that it had when the
 * region began hold roots; other threads may store into those. Regions nest. */
HARROW_API void harrow_call_blocked(harrow_thread *thread, void (*function)(void *argument), void *argument);

/* The same region as a pair of calls, which may be made from different functions. For that, the first copies
 * the stack of a conservative thread, so it takes longer the deeper the stack is. That stack must stay mapped
 * until the second. */
HARROW_API void harrow_blocking_begin(harrow_thread *thread);
HARROW_API void harrow_blocking_end(harrow_thread *thread);

/* ---- For a runtime that is a library ---- */

/* One call from the host into the runtime. The fields are the collector's. */
typedef struct harrow_entry {
    harrow_thread *thread;
    struct harrow_frame *frames;
    unsigned depth, blocking_depth;
    bool was_scanned;
} harrow_entry;

/* Lets the calling thread run in the heap until harrow_leave, whether it was running, blocked, or not
 * attached. `flags` are as for harrow_attach. Returns NULL if there is no memory. It is a safepoint. */
HARROW_API harrow_thread *harrow_enter(harrow_heap *heap, unsigned flags, harrow_entry *entry);

/* Puts the thread back as that entry found it, with any inner entries and frames that a longjmp left behind.
 * A thread that has left its outermost entry holds up no collection, has no roots, and need never detach. It
 * does nothing for an entry that failed or was left already. */
HARROW_API void harrow_leave(harrow_entry *entry);

/* Keeps a pointer to `object` where the stack scan finds it, up to this point. */
HARROW_INLINE void harrow_keep_alive(const void *object) {
    __asm__ volatile("" : : "r"(object) : "memory");
}

HARROW_END_DECLS
#endif
