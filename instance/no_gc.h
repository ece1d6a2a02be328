/* No-GC regions: the budgets are suspended, so that a promised amount can be allocated with no collection.
 *
 * What the program has allocated is counted so that it is never taken for more than it is, however the bytes
 * are divided among threads, spans and blocks. Any collection that happens all the same ends the region. For
 * running threads. */
#ifndef INSTANCE_NO_GC_H
#define INSTANCE_NO_GC_H

#include "core/policy/plan.h"

struct instance;

enum no_gc_status {
    NO_GC_OK,
    NO_GC_BAD_SIZE,
    NO_GC_NO_MEMORY,
    NO_GC_ALREADY_STARTED,
    NO_GC_NOT_STARTED,
    NO_GC_OVERRUN,
    NO_GC_COLLECTED,
};

/* Called once, under the collection lock. `is_reached` is false if the region ended first. */
typedef void no_gc_alarm(void *argument, bool is_reached);

/* The longest span in a region, but for one that holds a single object. */
enum { NO_GC_SPAN_BYTES = 8 << 10 };

/* Under the collection lock. Starts zeroed. */
struct no_gc_region {
    enum no_gc_status early_ending;  /* what no_gc_end has to report, or NO_GC_OK */
    size_t small_bytes, large_bytes; /* as promised */
    void *alarm_argument;

    bool objects_may_take_two_handles; /* the host sets it, with no lock; atomic */

    /* For threads that allocate. Atomic. */
    bool is_active;
    no_gc_alarm *alarm;                           /* see no_gc_set_alarm */
    size_t small_mark_bytes, large_mark_bytes;    /* the promise, or the alarm's part of it */
    size_t gen0_before_bytes;                     /* that had entered when it began */
    size_t pinned_taken_bytes, large_taken_bytes; /* since then */
};

/* First collects what is due by the budgets. If that makes too little room, and it may block, everything. */
enum no_gc_status no_gc_begin(struct instance *instance, size_t small_bytes, size_t large_bytes,
                              bool may_block);
enum no_gc_status no_gc_end(struct instance *instance);

/* Has `alarm` called by the time that `bytes` have been allocated since the region began. As in .NET, they
 * are divided between small and large objects as the region is, and the first share to be spent rings it. */
enum no_gc_status no_gc_set_alarm(struct instance *instance, size_t bytes, no_gc_alarm *alarm,
                                  void *argument);

/* Whether there is a region, and the object would take it past its promise or its alarm. */
bool no_gc_is_spent(const struct instance *instance, struct need need);

/* For an object that was allocated outside gen0. */
void no_gc_count_old(struct instance *instance, struct need need);

/* For the holder of the collection lock, when it is spent: returns true if it was only the alarm's. */
bool no_gc_ring_alarm(struct instance *instance);

/* For the holder of the collection lock, before any collection. */
void no_gc_interrupt(struct instance *instance, bool is_induced);

#endif
