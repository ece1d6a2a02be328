/* Steering the collector while the program runs. A function that takes a thread is a safepoint. */
#ifndef HARROW_CONTROL_H
#define HARROW_CONTROL_H

#include <harrow/config.h>
#include <harrow/thread.h>

HARROW_BEGIN_DECLS

/* Gives a running heap the settings that harrow_create would take from `config` (which may be NULL) and the
 * environment, from the next collection on. docs/configuration.md lists the settings that can change, under
 * "Changing settings while running". Returns false, having changed nothing, if any other setting differs, if
 * the heap cannot be compacted under a new limit, or in a no-GC region. Any thread may call it, attached or
 * not. */
HARROW_API bool harrow_reconfigure(harrow_heap *heap, const harrow_config *config, harrow_error *error);

/* Makes the next collection of gen2 a blocking one that also moves large objects together. */
HARROW_API void harrow_compact_large_once(harrow_heap *heap);
HARROW_API bool harrow_large_compaction_is_pending(const harrow_heap *heap);

/* Reports memory outside the heap that only collecting objects will free. It is spent from the budgets as
 * objects are, so adding some may collect. Adding 0 returns false. Removing more than was added removes all.
 */
HARROW_API bool harrow_add_memory_pressure(harrow_thread *thread, size_t bytes);
HARROW_API void harrow_remove_memory_pressure(harrow_heap *heap, size_t bytes);

typedef enum harrow_latency_mode {
    HARROW_LATENCY_BATCH,         /* no background collection, and no pause goal unless one was set */
    HARROW_LATENCY_INTERACTIVE,   /* gen2 in the background, unless blocking would be short */
    HARROW_LATENCY_LOW,           /* gen2 only on request or for want of memory */
    HARROW_LATENCY_SUSTAINED_LOW, /* gen2 always in the background, but on request or for want of memory */
    HARROW_LATENCY_NO_GC_REGION,  /* reported inside one; cannot be set */
} harrow_latency_mode;

HARROW_API harrow_latency_mode harrow_get_latency_mode(const harrow_heap *heap);

/* Returns false, and changes nothing, in a no-GC region, or for HARROW_LATENCY_SUSTAINED_LOW in workstation
 * mode with Concurrent=false. Any thread may call it, attached or not, and it waits for no collection. */
HARROW_API bool harrow_set_latency_mode(harrow_heap *heap, harrow_latency_mode mode);

typedef enum harrow_no_gc_status {
    HARROW_NO_GC_OK,
    HARROW_NO_GC_BAD_SIZE,        /* begin: 0 bytes */
    HARROW_NO_GC_NO_MEMORY,       /* begin: that much does not fit under the limit */
    HARROW_NO_GC_ALREADY_STARTED, /* begin: the region that is under way goes on */
    HARROW_NO_GC_NOT_STARTED,     /* end */
    HARROW_NO_GC_OVERRUN,         /* end: more was allocated, so a collection ended the region early */
    HARROW_NO_GC_COLLECTED,       /* end: an explicit collection ended it early */
} harrow_no_gc_status;

/* Collects what is due, which is usually gen0 alone. It collects everything only if there would be too little
 * room, or if a background collection is still marking when three times gen2's budget has entered.
 * Then there is no collection until all threads together have allocated more than `bytes` of small objects or
 * more than `bytes` of large ones, or the region is ended. Under a limit, define beforehand any type that has
 * two of a finalizer, a release function and HARROW_TYPE_CONSERVATIVE, since its objects need more room. */
HARROW_API harrow_no_gc_status harrow_begin_no_gc_region(harrow_thread *thread, size_t bytes);
HARROW_API harrow_no_gc_status harrow_end_no_gc_region(harrow_thread *thread);

typedef enum harrow_notice {
    HARROW_NOTICE_ARRIVED,
    HARROW_NOTICE_TIMEOUT,
    HARROW_NOTICE_CANCELED,
    HARROW_NOTICE_NOT_REGISTERED,
} harrow_notice;

/* From now on each collection of gen2 gives two notices: of its approach, when `percent_left` (1 to 99) of
 * the gen2 budget is left or at the latest as it starts; and of its completion. False if out of range. */
HARROW_API bool harrow_register_full_gc_notices(harrow_heap *heap, unsigned percent_left);
HARROW_API void harrow_cancel_full_gc_notices(harrow_heap *heap);

/* Each takes one notice; those that nobody took do not add up. A negative timeout waits for ever. Any thread
 * may wait, attached or not, and holds up no collection. */
HARROW_API harrow_notice harrow_wait_for_full_gc_approach(harrow_heap *heap, int timeout_ms);
HARROW_API harrow_notice harrow_wait_for_full_gc_completion(harrow_heap *heap, int timeout_ms);

HARROW_END_DECLS
#endif
