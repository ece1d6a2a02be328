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

/* With a nominal cost in nanoseconds, which tests use and a fit starts from. The fitted ones, which
 * harrow-sim uses, are in os/sim/costs.inc. */
#define WORK_KINDS(X)                                                                                        \
    X(WORK_NEW_OBJECT, "new_object", 2)       /* all that a workload does for an object that it allocates */ \
    X(WORK_NEW_BYTE, "new_byte", 0.03)        /* zeroed for small objects, and filled by the program */      \
    X(WORK_LARGE_BYTE, "large_byte", 0.05)    /* zeroed for a large one */                                   \
    X(WORK_TEXT_BYTE, "text_byte", 10)        /* that a workload writes, parses and looks up */              \
    X(WORK_STORE, "store", 20)                /* the barrier's slow path */                                  \
    X(WORK_COPIED_OBJECT, "copied_object", 5) /* by a young collection */                                    \
    X(WORK_RACED_OBJECT, "raced_object", 10)  /* on top of that, if other workers may want it too */         \
    X(WORK_OBSERVED_OBJECT, "observed_object", 5) /* and if a cycle must be told of it */                    \
    X(WORK_COPIED_BYTE, "copied_byte", 0.1)       /* by that or by a slide */                                \
    X(WORK_KEPT_OBJECT, "kept_object", 5)         /* that survives a young collection in place */            \
    X(WORK_PIN, "pin", 50)                        /* on top, if it is pinned */                              \
    X(WORK_MARKED_OBJECT, "marked_object", 5)                                                                \
    X(WORK_WALKED_OBJECT, "walked_object", 3) /* found by its address, not by a reference */                 \
    X(WORK_SLID_OBJECT, "slid_object", 8)                                                                    \
    X(WORK_EDGE, "edge", 1.5) /* a slot that is looked at */                                                 \
    X(WORK_CARD, "card", 20)                                                                                 \
    X(WORK_HANDLE, "handle", 8)                                                                              \
    X(WORK_GAP, "gap", 20)     /* that is looked for among old objects */                                    \
    X(WORK_VISIT, "visit", 15) /* to a region's or a thread's record, in a loop over many */                 \
    X(WORK_STACK_WORD, "stack_word", 0.5)                                                                    \
    X(WORK_TABLE_BYTE, "table_byte", 0.1)          /* of bitmaps and cards, cleared or copied */             \
    X(WORK_STREAMED_BLOCK, "streamed_block", 10)   /* 256 bytes from memory, next to some just used */       \
    X(WORK_NEAR_MISS, "near_miss", 15)             /* others, which only the shared cache has */             \
    X(WORK_FAR_MISS, "far_miss", 80)               /* or no cache */                                         \
    X(WORK_PREFETCHED_MISS, "prefetched_miss", 20) /* the same, if they were asked for early */              \
    X(WORK_FOREIGN_BLOCK, "foreign_block", 20)     /* on top, if another processor used it last */           \
    X(WORK_REMOTE_BLOCK, "remote_block", 10)       /* on top, for each hop from its node */                  \
    X(WORK_REMOTE_MISS, "remote_miss", 50)         /* and on top of that, if it was not asked for early */   \
    X(WORK_SHARED_LINE, "shared_line", 50)         /* taken from another processor by an atomic access */    \
    X(WORK_REMOTE_LINE, "remote_line", 80)         /* on top, for each hop */                                \
    X(WORK_PAGE_FAULT, "page_fault", 1500)         /* the first touch of 4 KiB */                            \
    X(WORK_HUGE_FAULT, "huge_fault", 150000)       /* and of a huge page */                                  \
    X(WORK_DROPPED_PAGE, "dropped_page", 30)       /* 4 KiB given back to the system */                      \
    X(WORK_ATOMIC, "atomic", 2)                    /* a read and write as one step */                        \
    X(WORK_CLOCK, "clock", 25)                                                                               \
    X(WORK_SYSTEM_CALL, "system_call", 300)                                                                  \
    X(WORK_WAKE, "wake", 3000) /* of a sleeping thread, or a fence on a running one */

#define ENUMERATOR(name, text, cost) name,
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
extern uintptr_t simulated_pages_start, simulated_pages_bytes; /* where all memory of os/pages.h lies */
void simulation_reach(struct switch_point *point);
void simulation_count(enum work_kind kind, size_t count);
void simulation_touch(const void *address, bool is_prefetched);
void simulation_touch_range(uintptr_t from, uintptr_t to);
void simulation_await_turn(void);
void simulation_read_line(const volatile void *address);
void simulation_write_line(const volatile void *address);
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

/* For memory of os/pages.h: a place that is used at once, one that was prefetched, and a range that is
 * written in sequence. These count the cache misses and the page faults. */
ALWAYS_INLINE void count_touch(const void *address) {
    if (IS_SIMULATED)
        simulation_touch(address, false);
}

ALWAYS_INLINE void count_prefetched_touch(const void *address) {
    if (IS_SIMULATED)
        simulation_touch(address, true);
}

ALWAYS_INLINE void count_touched_range(uintptr_t from, uintptr_t to) {
    if (IS_SIMULATED)
        simulation_touch_range(from, to);
}

ALWAYS_INLINE bool is_in_simulated_pages(const volatile void *address) {
    return (uintptr_t)address - simulated_pages_start < simulated_pages_bytes;
}

/* For os/atomics.h, in a simulated build. Each returns its address. See os/sim/lines.c. */
ALWAYS_INLINE uintptr_t count_line_read(const volatile void *address) {
    if (!is_in_simulated_pages(address))
        simulation_read_line(address);
    return (uintptr_t)address;
}

ALWAYS_INLINE uintptr_t count_line_store(const volatile void *address) {
    if (!is_in_simulated_pages(address))
        simulation_write_line(address);
    return (uintptr_t)address;
}

ALWAYS_INLINE uintptr_t count_line_change(const volatile void *address) {
    simulation_write_line(address);
    return (uintptr_t)address;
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
