/* What an event log comes to, in a size that does not depend on its length. Zeroed is empty. One thread at a
 * time. */
#ifndef TOOLS_REPORT_LOG_SUMMARY_H
#define TOOLS_REPORT_LOG_SUMMARY_H

#include "bench/measurement.h"
#include "core/observe/counters.h"
#include "tools/report/long_pauses.h"
#include "tools/report/timeline.h"

/* For reasons that a later version has added. */
enum { REASON_OTHER = REASON_COUNT };

struct reason_total {
    uint64_t collections;
    double pause_ms;
};

/* Of the collections that began with a generation's budget spent. */
struct budget_total {
    uint64_t collections;
    double pause_ms, budget_mib; /* the second for one heap */
    bool has_moved;              /* the budget, at any collection */
};

/* Those in force at the last line. A log of 0.1.0 has none, and then all is zero. */
struct logged_settings {
    bool are_known, concurrent;
    enum latency_mode latency_mode;
    double pause_goal_ms, conserve_memory, processors;
    double hard_limit_mib, soft_limit_mib;
    double min_budget_mib[GENERATION_COUNT], max_budget_mib[GENERATION_COUNT]; /* of each heap */
};

struct longest_pause {
    double index, pause_ms, predicted_ms, phase_ms[PHASE_COUNT];
    double survived_mib; /* of the young generations, if they were traced */
    enum generation generation;
    enum reason reason;
    bool background;
};

struct log_summary {
    bool server;
    unsigned heaps, active_heaps; /* the second after the line before; 0 before the first */
    uint64_t restarts;            /* where one log was appended to another; their times follow on */
    double last_index;
    double origin_ms;   /* added to the times in the log */
    double duration_ms; /* until the end of the run if the log has that, and else of the last collection */
    bool has_end;
    double budget_mib[GENERATION_COUNT];         /* after the line before; 0 before the first */
    double costs[METRIC_COUNT];                  /* see event_add_costs */
    double allocated_mib, earlier_allocated_mib; /* the second by the logs before the last restart */
    double peak_committed_mib;
    double gen2_mib, gen2_free_mib; /* after the last gen2 collection */
    double most_kept_mib;           /* the most objects that a collection of gen2 left, in any area */
    double throttle_ms;
    double stall_max_ms; /* NAN if no line has one */
    double phase_ms[PHASE_COUNT];
    struct reason_total reasons[REASON_OTHER + 1];
    struct budget_total budgets[GENERATION_COUNT];
    uint64_t goal_bound_collections; /* of gen0's: those after which the pause goal held it down */
    double tenured_mib; /* what young collections passed to gen2, or was allocated there directly */
    double survived_mib, gen0_survived_mib; /* the first as in a pause, of all of them */
    bool is_direct;                         /* after the line before */
    struct logged_settings settings;
    struct longest_pause longest;
    struct long_pauses long_pauses;
    struct counters counters;
    struct timeline timeline;
};

/* An event_visitor, whose context is a summary. */
void log_summary_add(const json_object *event, void *context);

double log_summary_paused_ms(const struct log_summary *summary);

/* A new row, with the names that rows of results have. */
json_object *log_summary_to_row(const struct log_summary *summary, const char *name);

/* A new object with what the charts need. */
json_object *log_summary_to_charts(const struct log_summary *summary);

#endif
