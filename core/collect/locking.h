/* The collection lock, which admits one collection at a time, or one change of tuning; and keeping the
 * collector's own threads out. */
#ifndef CORE_COLLECT_LOCKING_H
#define CORE_COLLECT_LOCKING_H

#include "os/lock.h"

struct collector;

/* Runs `body` under the collection lock, without holding up pauses meanwhile. */
void collector_exclusively(struct collector *collector, void (*body)(void *), void *argument);

/* The same by hand, for a thread that is not the program's, or is blocked. */
void collector_lock(struct collector *collector);
bool collector_try_lock(struct collector *collector);
void collector_unlock(struct collector *collector);

/* Under the lock: stops the markers alone. */
void collector_park_markers(struct collector *collector);
void collector_unpark_markers(struct collector *collector);

/* With the program stopped for a fork: applies `operation` to each lock that a thread might hold even then.
 */
void collector_each_minor_lock(struct collector *collector, void (*operation)(struct lock *));
/* In the child, where the collector's threads no longer exist. They start again when they are needed. */
void collector_forget_threads(struct collector *collector);

#endif
