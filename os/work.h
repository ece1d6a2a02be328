/* What the collector tells the simulated machine (os/sim/simulation.h): the work that it does, by which that
 * machine's clocks advance, and the places at which another thread may run.
 *
 * Outside a simulated build all of this compiles to nothing. Any thread may enter. */
#ifndef OS_WORK_H
#define OS_WORK_H

#include "os/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef HARROW_SIMULATED
#define IS_SIMULATED 1
#else
#define IS_SIMULATED 0
#endif

/* Each has a cost in os/sim/costs.inc. */
#define WORK_KINDS(X)                                                                                        \
    X(WORK_NEW_OBJECT, "new_object")       /* all that a workload does for an object that it allocates */    \
    X(WORK_NEW_BYTE, "new_byte")           /* zeroed for small objects, and filled by the program */         \
    X(WORK_LARGE_BYTE, "large_byte")       /* zeroed for a large one */                                      \
    X(WORK_STORE, "store")                 /* the barrier's slow path */                                     \
    X(WORK_COPIED_OBJECT, "copied_object") /* by a young collection */                                       \
    X(WORK_COPIED_BYTE, "copied_byte")     /* by that or by a slide */                                       \
    X(WORK_KEPT_OBJECT, "kept_object")     /* that survives a young collection in place */                   \
    X(WORK_MARKED_OBJECT, "marked_object")                                                                   \
    X(WORK_WALKED_OBJECT, "walked_object") /* found by its address, not by a reference */                    \
    X(WORK_SLID_OBJECT, "slid_object")                                                                       \
    X(WORK_EDGE, "edge") /* a slot that is looked at */                                                      \
    X(WORK_CARD, "card")                                                                                     \
    X(WORK_HANDLE, "handle")                                                                                 \
    X(WORK_STACK_WORD, "stack_word")                                                                         \
    X(WORK_TABLE_BYTE, "table_byte")     /* of bitmaps and cards, cleared or copied */                       \
    X(WORK_COLD_PAGE, "cold_page")       /* written in sequence, and in no cache */                          \
    X(WORK_NEAR_MISS, "near_miss")       /* an object that only the shared cache has */                      \
    X(WORK_FAR_MISS, "far_miss")         /* one that no cache has */                                         \
    X(WORK_PAGE_FAULT, "page_fault")     /* the first touch of 4 KiB */                                      \
    X(WORK_HUGE_FAULT, "huge_fault")     /* and of a huge page */                                            \
    X(WORK_DROPPED_PAGE, "dropped_page") /* 4 KiB given back to the system */                                \
    X(WORK_ATOMIC, "atomic")             /* a read and write as one step */                                  \
    X(WORK_CLOCK, "clock")                                                                                   \
    X(WORK_SYSTEM_CALL, "system_call")                                                                       \
    X(WORK_WAKE, "wake") /* of a sleeping thread, or a fence on a running one */

#define ENUMERATOR(name, text) name,
enum work_kind { WORK_KINDS(ENUMERATOR) WORK_KIND_COUNT };
#undef ENUMERATOR

/* One place in the source at which the thread may be descheduled. See os/sim/switches.c. */
struct switch_point {
    uint64_t visits, next_switch;
    unsigned run;
};

enum page_change { PAGES_PREFER_HUGE, PAGES_PREFER_SMALL, PAGES_POPULATED, PAGES_DISCARDED, PAGES_RELEASED };

/* The simulator's side. Call them only if IS_SIMULATED, as the wrappers below do. */
extern bool simulation_has_switches;
void simulation_reach(struct switch_point *point);
void simulation_count(enum work_kind kind, size_t count);
void simulation_touch(const void *address);
void simulation_touch_range(uintptr_t from, uintptr_t to);
void simulation_await_turn(void);
void simulation_note_lock_wait(uint64_t since_ns);
void simulation_note_pause(bool has_begun);
void simulation_digest(uint64_t figure);
void *simulation_place_pages(size_t bytes);
void simulation_change_pages(void *start, size_t bytes, enum page_change change);
size_t simulation_resident_bytes(void *start, size_t bytes);
void *simulation_own_copy(void *variable);

ALWAYS_INLINE void count_work(enum work_kind kind, size_t count) {
    if (IS_SIMULATED)
        simulation_count(kind, count);
}

/* For an object of the heap that is reached by a reference, and for a range that is written in sequence.
 * These count the cache misses and the page faults. */
ALWAYS_INLINE void count_touch(const void *address) {
    if (IS_SIMULATED)
        simulation_touch(address);
}

ALWAYS_INLINE void count_touched_range(uintptr_t from, uintptr_t to) {
    if (IS_SIMULATED)
        simulation_touch_range(from, to);
}

/* A simulated thread may run a few microseconds ahead of the others. This lets them catch up first, for a
 * step that must happen at its exact time. */
ALWAYS_INLINE void await_turn(void) {
    if (IS_SIMULATED)
        simulation_await_turn();
}

/* Simulated threads share one real thread, so a THREAD_LOCAL variable is reached only through own(). It
 * starts zeroed. */
#ifdef HARROW_SIMULATED
#define THREAD_LOCAL __attribute__((section("thread_locals")))
#define own(variable) (*(__typeof__(variable) *)simulation_own_copy(&(variable)))
#define may_switch()                                                                                         \
    ({                                                                                                       \
        static struct switch_point point;                                                                    \
        if (simulation_has_switches)                                                                         \
            simulation_reach(&point);                                                                        \
    })
#else
#define THREAD_LOCAL _Thread_local
#define own(variable) (variable)
#define may_switch() ((void)0)
#endif

#endif
