/* The event log: one line of JSON for each collection, in the format that docs/event-log.md describes.
 *
 * A line is handed over after the pause, and has normally been written when the collection returns. But a
 * file that is slow is waited for only when lines would otherwise be lost. One thread at a time may enter. */
#ifndef CORE_OBSERVE_EVENT_LOG_H
#define CORE_OBSERVE_EVENT_LOG_H

#include "core/observe/observer.h"
#include "os/spool.h"

#include <stdio.h>

enum { EVENT_LOG_VERSION = 1 };

struct event_log {
    struct spool *spool; /* NULL: no log */
    const char *backend;
    unsigned nursery_count, processor_count;
    bool is_concurrent;
    unsigned heap_number; /* see os/log_file.h; atomic */
    uint64_t created_ns;  /* when the collector was */
    char overridden[256]; /* quoted names, with commas between */
};

/* `%p` in the pattern stands for the process id. Sets errno on failure. */
bool event_log_open(struct event_log *log, const char *pattern);
void event_log_close(struct event_log *log);

/* In a forked child. */
void event_log_forget(struct event_log *log);

/* One line. Any thread may call this. */
void event_log_print(FILE *file, const struct event_log *log, const struct collection_record *record,
                     const struct worker_record *workers);

/* An observer. */
void event_log_observe(void *self, const struct event *event);

#endif
