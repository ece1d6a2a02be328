/* The records of the latest collections, for whoever asks afterwards. Any thread may enter; a reader holds a
 * collection up only for as long as it takes to copy one record. */
#ifndef CORE_OBSERVE_RECENT_H
#define CORE_OBSERVE_RECENT_H

#include "core/observe/event_log.h"

enum { RECENT_COLLECTIONS = 1024 };

struct recent {
    struct lock lock;
    uint64_t count;            /* of all that were ever added */
    struct recent_entry *ring; /* NULL: nothing is kept */
    unsigned worker_capacity;  /* of each entry */
};

/* Returns false if there is no memory. */
bool recent_start(struct recent *recent, unsigned worker_capacity);
void recent_release(struct recent *recent);

uint64_t recent_count(struct recent *recent);

/* Prints the event log's lines from number `*next` on, but for those no longer kept, and moves that on. */
void recent_print(struct recent *recent, const struct event_log *log, uint64_t *next, FILE *out);

/* An observer. */
void recent_observe(void *self, const struct event *event);

#endif
