/* Keeps the objects that wait for their finalizers from filling the heap.
 *
 * While they hold much memory, threads that make finalizable objects are held to a pace at which the queue
 * shrinks. And an allocation waits for the queue before it fails. A finalizer may be blocked, even by the
 * thread that waits; so once one makes no progress, nobody waits for it again. */
#ifndef INSTANCE_BACKLOG_H
#define INSTANCE_BACKLOG_H

#include "core/observe/record.h"

struct instance;

/* Starts zeroed. Atomic throughout; only the holder of the collection lock writes the first six. */
struct backlog {
    uint64_t queued_count, finished_count; /* at the last pause that queued any */
    size_t allocated_bytes, outside_bytes; /* the same; the second is a part of the first */
    size_t owed_count, interval_bytes;     /* finalizers to run while so much more is allocated */
    uint64_t seen_count,
        waited_ns; /* finished when a waiter last looked, and the time waited since that changed */
};

/* At the end of each pause. */
void backlog_note_pause(struct instance *instance, const struct collection_record *record);

/* The rest is for a running thread, and is a safepoint. This returns when the wait began, or 0 if there was
 * none. */
uint64_t backlog_keep_pace(struct instance *instance);

/* Waits for those that are ready now. Returns false if the finalizers make no progress. */
bool backlog_wait_for_all(struct instance *instance);

#endif
