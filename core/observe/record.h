/* What one collection did. Plain data, written by the collection and immutable once published. */
#ifndef CORE_OBSERVE_RECORD_H
#define CORE_OBSERVE_RECORD_H

#include "core/heap/room.h"
#include "core/observe/utilisation.h"
#include "core/policy/plan.h"

#define PHASES(X)                                                                                            \
    X(PHASE_STOP, "stop")       /* waiting for the threads */                                                \
    X(PHASE_ROOTS, "roots")     /* roots, pins and taking the cards */                                       \
    X(PHASE_COPY, "copy")       /* tracing the young generations */                                          \
    X(PHASE_MARK, "mark")       /* tracing gen2 */                                                           \
    X(PHASE_WEAK, "weak")       /* weak handles and finalization */                                          \
    X(PHASE_SWEEP, "sweep")     /* freeing and promoting regions */                                          \
    X(PHASE_COMPACT, "compact") /* planning, updating references, sliding */                                 \
    X(PHASE_VERIFY, "verify")

enum phase { PHASES(NUMBER_OF) PHASE_COUNT };

#define NAME_AT(name, text) [name] = (text),
static inline const char *phase_name(enum phase phase) {
    return (const char *[]){PHASES(NAME_AT)}[phase];
}

static inline const char *reason_name(enum reason reason) {
    return (const char *[]){REASONS(NAME_AT)}[reason];
}

struct pause_record {
    uint64_t start_ns; /* since the collector was created */
    uint64_t total_ns;
    uint64_t predicted_ns; /* by the plan; 0 if it made no prediction */
    uint64_t phase_ns[PHASE_COUNT];
};

struct worker_record {
    unsigned index;
    size_t traced_bytes;
    uint64_t steals;
    uint64_t busy_ns; /* in a phase, with work */
    uint64_t wait_ns; /* in a phase, looking for some */
    uint64_t late_ns; /* of the phases, before it first took part; the leader's went on waking the others */
};

struct collection_record {
    uint64_t index; /* from 1, in order of completion */
    uint64_t cycle; /* from 1: the cycle that its pauses belong to, if any */
    enum generation generation;
    enum reason reason;
    bool background;
    bool compacted;
    bool promoted_untraced; /* the young generations were not traced */
    bool is_goal_bound;     /* from now on, the pause goal holds gen0's budget down */
    bool is_direct;         /* from now on: see core/heap/direct.h */
    unsigned pause_count;   /* two for a background cycle */
    struct pause_record pauses[2];
    uint64_t serial_ns; /* of the pauses, outside the phases that workers share */
    uint64_t background_mark_ns, background_sweep_ns, throttle_ns;
    uint64_t background_work_ns;         /* in steps of marking, by markers and assists */
    uint64_t most_held_ns[WINDOW_COUNT]; /* since the collector was created */
    uint64_t stall_max_ns;               /* the longest that ended since the record before */
    struct area_sizes before, after;
    size_t condemned_bytes[GENERATION_COUNT];
    size_t survived_bytes[GENERATION_COUNT];
    size_t budget_bytes[GENERATION_COUNT]; /* from now on, of all nurseries together */
    size_t allocated_bytes;                /* since the collector was created */
    size_t committed_bytes;
    size_t pinned_objects;
    size_t dirty_cards;
    size_t young_handles;
    size_t finalizers_pending;
    unsigned nurseries_in_use; /* from now on */
    unsigned worker_count;
    struct tuning tuning; /* in force when it ended, so that a report can tell which way to turn a setting */
    size_t hard_limit_bytes; /* likewise; 0: none */
};

/* The time for which threads worked on it, added up. */
static inline uint64_t record_work_ns(const struct collection_record *record) {
    uint64_t paused_ns = 0, stopping_ns = 0;
    for (unsigned i = 0; i < record->pause_count; i++)
        paused_ns += record->pauses[i].total_ns, stopping_ns += record->pauses[i].phase_ns[PHASE_STOP];
    return excess(paused_ns, stopping_ns) +
           excess(paused_ns, record->serial_ns) * excess(record->worker_count, 1) +
           record->background_work_ns;
}

static inline uint64_t record_longest_pause_ns(const struct collection_record *record) {
    return larger(record->pauses[0].total_ns, record->pauses[1].total_ns);
}

#endif
