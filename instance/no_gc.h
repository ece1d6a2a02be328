/* No-GC regions: budgets raised, so that a promised amount can be allocated with no collection. Any
 * collection that happens all the same ends the region. For running threads. */
#ifndef INSTANCE_NO_GC_H
#define INSTANCE_NO_GC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* Under the collection lock. Starts zeroed. */
struct no_gc_region {
    bool is_active;                             /* atomic */
    enum no_gc_status early_ending;             /* what no_gc_end has to report, or NO_GC_OK */
    size_t small_bytes, large_bytes;            /* as promised */
    size_t gen0_before_bytes, old_before_bytes; /* that had entered when it began */
    no_gc_alarm *alarm;                         /* see no_gc_set_alarm */
    void *alarm_argument;
};

/* What may be collected first. */
enum no_gc_preparation {
    COLLECT_WHAT_IS_DUE, /* the young generations, and gen2 by its budget; there must be room for the rest */
    COLLECT_ALL_IF_NO_ROOM, /* the same, and then everything if that made too little room */
    COLLECT_ALL_IN_ANY_CASE,
};

enum no_gc_status no_gc_begin(struct instance *instance, size_t small_bytes, size_t large_bytes,
                              enum no_gc_preparation preparation);
enum no_gc_status no_gc_end(struct instance *instance);

/* Has `alarm` called by the time that `bytes` have been allocated since the region began. As in .NET, they
 * are divided between small and large objects as the region is, and the first share to be spent rings it. */
enum no_gc_status no_gc_set_alarm(struct instance *instance, size_t bytes, no_gc_alarm *alarm,
                                  void *argument);

/* For the holder of the collection lock, when a budget is spent: returns true if it was only the alarm's. */
bool no_gc_ring_alarm(struct instance *instance);

/* For the holder of the collection lock, before any collection. */
void no_gc_interrupt(struct instance *instance, bool is_induced);

#endif
