/* The collector's fields, which only this folder may read. Unless a field says otherwise, it belongs to the
 * holder of the collection lock, and to its workers within a phase. */
#ifndef CORE_COLLECT_STATE_H
#define CORE_COLLECT_STATE_H

#include "core/background/cycle.h"
#include "core/collect/budgeting.h"
#include "core/collect/collector.h"

/* The pause under way. */
struct pause {
    const struct plan *plan;
    struct collection_record record; /* of this pause alone */
    uint64_t started_ns, phase_started_ns;
    uint64_t phase_clock_ns, stop_ns; /* by team_clock_ns: when the phase began, and what stopping took */
    unsigned thread_count, busy_threads;
    bool is_compaction_put_off; /* by a full collection, to keep to the goal */
    struct young_outcome young; /* workers add to its survivors atomically */
    size_t charged_bytes;       /* to gen0's budget, besides its objects */
    struct region_list condemned;
    struct region_list card_granules; /* the first regions of the granules whose bundle was set */
    union {
        struct region_list card_regions; /* in a young collection: those with taken cards to scan */
        struct region_list sliding;      /* in a full one */
    };
};

/* What the driver keeps about the cycle under way. */
struct cycle_account {
    struct collection_record record;
    struct old_outcome outcome;
    bool may_give_up; /* as its request said, until a thread needs its memory; atomic */
    uint64_t started_ns, sweep_started_ns, throttled_before_ns;
    size_t refilled_bytes; /* as its plan said */
    uint64_t id;           /* from 1; atomic */

    /* For assists, which read them with no lock. Atomic. */
    uint64_t rests_until_ns; /* the cycle asks for no pause before */
    size_t headroom_bytes, entered_at_start_bytes, allocated_at_start_bytes; /* of the race: see pacer.h */
    uint64_t expected_ns, work_at_start_ns;
};

struct collector {
    struct space space;
    struct handle_table handles;
    struct finalization finalization;
    struct host host; /* immutable, as are the next three */
    struct backend backend;
    bool verify;
    uint64_t created_ns;

    struct lock lock;
    struct budgeting budgeting;
    struct observer *observers;
    struct team team;
    struct trace trace; /* of the pause under way */
    struct pause pause;
    struct cycle cycle;
    struct cycle_account cycle_account;
    struct markers markers;
    bool has_warned_of_tags;

    struct old_timing old_timing;

    uint64_t collection_count;
    size_t induced_bytes;      /* see struct situation */
    size_t new_weak_entries;   /* that have become old since gen2 was last collected, and its costs learnt */
    size_t unneeded_gap_bytes; /* between immovable objects, when last nothing survived to fill them */
    unsigned barren_count;     /* of gen2's collections in a row that found no sampled object alive */
    size_t work_capacity;      /* of each work stack */
    bool wants_large_compaction; /* atomic, as are the rest */
    uint64_t paused_ns, throttle_ns;
    uint64_t stall_max_ns, recent_stall_ns; /* ever, and since the last record */
    unsigned held_count;                    /* the program's threads that are waiting for the collector */
    uint64_t held_since_ns;                 /* when that last rose from 0 */
    struct utilisation utilisation;         /* last, since most of it is not zeroed */
};

#endif
