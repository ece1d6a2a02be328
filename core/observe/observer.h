/* Observers: whoever wants to know what the collector does. The driver tells them, in the order in which they
 * were added, and always under the collection lock. An observer must not start a collection. */
#ifndef CORE_OBSERVE_OBSERVER_H
#define CORE_OBSERVE_OBSERVER_H

#include "core/observe/record.h"
#include "core/observe/survivors.h"

enum event_kind {
    /* With the program stopped: */
    EVENT_PAUSE_BEGAN,
    EVENT_PHASE_ENDED,
    EVENT_SURVIVORS_FOUND, /* once or twice */
    EVENT_PAUSE_ENDED,
    /* The record is complete. In the collection's last pause, or after the sweep of a cycle. */
    EVENT_COLLECTION_ENDED,
    /* The same record again once the program runs, for work that should not lengthen a pause. */
    EVENT_COLLECTION_PUBLISHED,
};

struct event {
    enum event_kind kind;
    const struct collection_record *record; /* for the first four, that of this pause alone, so far */
    const struct plan *plan;                /* of the pause; NULL if the record is a cycle's */
    const struct survivors *survivors;      /* for EVENT_SURVIVORS_FOUND */
    enum phase phase;                       /* for EVENT_PHASE_ENDED */
    const struct worker_record *workers;    /* as many as the record says */
};

struct observer {
    void (*notify)(void *self, const struct event *event);
    void *self;
    struct observer *next;
};

static inline void observers_add(struct observer **first, struct observer *observer) {
    while (*first)
        first = &(*first)->next;
    *first = observer;
}

static inline void observers_notify(const struct observer *first, const struct event *event) {
    for (const struct observer *observer = first; observer; observer = observer->next)
        observer->notify(observer->self, event);
}

#endif
