/* What the core asks of its backend, which decides who collects, and when. Off the hot paths. */
#ifndef CORE_COLLECT_BACKEND_H
#define CORE_COLLECT_BACKEND_H

#include "core/policy/condemn.h"

struct worker;

enum compaction {
    COMPACT_IF_IT_PAYS,
    COMPACT_SMALL, /* every small object that can move */
    COMPACT_ALL,   /* large ones too, and free memory goes back to the system */
};

struct request {
    enum generation generation;
    enum reason reason;
    enum compaction compaction;
    bool compact_large;
    bool may_be_background;
    bool may_tenure;     /* gen1 may be taken to be all alive: see tenure.h */
    bool impatient;      /* skip the collection rather than wait for a thread */
    size_t wanted_bytes; /* of the allocation that is waiting for it, if any */
};

enum outcome {
    OUTCOME_SKIPPED,
    OUTCOME_COLLECTED,
    OUTCOME_NO_ROOM, /* collected, and the wanted bytes still do not fit */
};

/* Entries marked optional may be NULL. All but the first two are called under the collection lock. */
struct backend {
    void *self;
    const char *name;

    /* The heap of the processor that this thread is on. */
    unsigned (*home_heap)(void *self);

    /* Optional: may hold back a thread that is about to allocate. */
    void (*pace)(void *self);

    enum outcome (*collect)(void *self, struct request request);

    /* For a team of two or more. The calling thread is team[0]. The others are woken, and each runs whichever
     * phases it arrives in time for; `run` returns when all who began the phase have finished it. */
    void (*engage)(void *self, struct worker *const *team, unsigned count);
    void (*run)(void *self, void (*phase)(struct worker *), struct worker *leader);
    void (*dismiss)(void *self, struct worker *const *team, unsigned count);

    /* In the child of a fork, where the backend's threads no longer exist. */
    void (*forget_threads)(void *self);

    /* Without the lock, once nothing else uses the collector. */
    void (*destroy)(void *self);
};

#endif
