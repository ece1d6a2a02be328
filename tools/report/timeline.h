/* Figures over time, in fixed space. Time is cut into equal slots, which double in width whenever the run
 * outgrows them. A slot keeps the peak of each track, so no spike is lost. Zeroed is empty. One thread at a
 * time. */
#ifndef TOOLS_REPORT_TIMELINE_H
#define TOOLS_REPORT_TIMELINE_H

#include <json-c/json.h>

#define TRACKS(X)                                                                                            \
    X(TRACK_BEFORE, "before_mib")                                                                            \
    X(TRACK_AFTER, "after_mib")                                                                              \
    X(TRACK_COMMITTED, "committed_mib")                                                                      \
    X(TRACK_GEN0_BUDGET, "gen0_budget_mib")                                                                  \
    X(TRACK_GEN1_BUDGET, "gen1_budget_mib")                                                                  \
    X(TRACK_GEN2_BUDGET, "gen2_budget_mib")                                                                  \
    X(TRACK_GEN0_PAUSE, "gen0_pause_ms")                                                                     \
    X(TRACK_GEN1_PAUSE, "gen1_pause_ms")                                                                     \
    X(TRACK_GEN2_PAUSE, "gen2_pause_ms")                                                                     \
    X(TRACK_BACKGROUND_PAUSE, "background_pause_ms")

#define ENUMERATOR(name, text) name,
enum track { TRACKS(ENUMERATOR) TRACK_COUNT };
#undef ENUMERATOR

enum { TIMELINE_SLOTS = 2048 };

struct peak {
    double time_ms;
    double value;   /* 0: none */
    uint64_t index; /* of the collection, where the page should name it; or else 0 */
};

struct timeline {
    int doublings; /* of a slot's width, from a microsecond */
    struct peak slots[TIMELINE_SLOTS][TRACK_COUNT];
};

/* Times are finite and not negative, and may come in any order. */
void timeline_add(struct timeline *timeline, enum track track, struct peak peak);

/* A new object with an array of [seconds, value] or [seconds, value, index] for each track. */
json_object *timeline_to_json(const struct timeline *timeline);

#endif
