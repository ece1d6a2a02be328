/* See recent.h. */
#include "core/observe/recent.h"

#include <stdlib.h>
#include <string.h>

struct recent_entry {
    struct collection_record record;
    struct worker_record workers[];
};

static size_t entry_bytes(const struct recent *recent) {
    return sizeof(struct recent_entry) + recent->worker_capacity * sizeof(struct worker_record);
}

static struct recent_entry *entry_at(const struct recent *recent, uint64_t number) {
    return (struct recent_entry *)((char *)recent->ring + number % RECENT_COLLECTIONS * entry_bytes(recent));
}

bool recent_start(struct recent *recent, unsigned worker_capacity) {
    recent->worker_capacity = worker_capacity;
    return (recent->ring = calloc(RECENT_COLLECTIONS, entry_bytes(recent)));
}

void recent_release(struct recent *recent) {
    free(recent->ring);
}

uint64_t recent_count(struct recent *recent) {
    lock_acquire(&recent->lock);
    uint64_t count = recent->count;
    lock_release(&recent->lock);
    return count;
}

void recent_print(struct recent *recent, const struct event_log *log, uint64_t *next, FILE *out) {
    struct recent_entry *copy = malloc(entry_bytes(recent));
    for (uint64_t end = recent_count(recent); copy && *next < end; ++*next) {
        lock_acquire(&recent->lock);
        *next = larger(*next, excess(recent->count, RECENT_COLLECTIONS));
        memcpy(copy, entry_at(recent, *next), entry_bytes(recent));
        lock_release(&recent->lock);
        event_log_print(out, log, &copy->record, copy->workers);
    }
    free(copy);
}

void recent_observe(void *self, const struct event *event) {
    struct recent *recent = self;
    if (event->kind != EVENT_COLLECTION_PUBLISHED || !recent->ring)
        return;
    lock_acquire(&recent->lock);
    struct recent_entry *entry = entry_at(recent, recent->count++);
    entry->record = *event->record;
    entry->record.worker_count = (unsigned)smaller(event->record->worker_count, recent->worker_capacity);
    memcpy(entry->workers, event->workers, entry->record.worker_count * sizeof *entry->workers);
    lock_release(&recent->lock);
}
