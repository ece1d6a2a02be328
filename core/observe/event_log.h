/* The event log: one line of JSON for each collection, in the format that docs/event-log.md describes.
 *
 * A line is written whole, after the pause, so a log that is cut off loses at most its last line. One thread
 * at a time may enter. */
#ifndef CORE_OBSERVE_EVENT_LOG_H
#define CORE_OBSERVE_EVENT_LOG_H

#include "core/observe/observer.h"

#include <stdio.h>

enum { EVENT_LOG_VERSION = 1 };

struct event_log {
    FILE *file; /* NULL: no log */
    const char *backend;
    unsigned nursery_count;
};

/* `%p` in the pattern stands for the process id. Sets errno on failure. */
bool event_log_open(struct event_log *log, const char *pattern);
void event_log_close(struct event_log *log);

/* An observer. If a line cannot be written, it says so and closes the log. */
void event_log_observe(void *log, const struct event *event);

#endif
