/* The longest pauses of a log, each with what made it long. Zeroed is empty. One thread at a time. */
#ifndef TOOLS_REPORT_LONG_PAUSES_H
#define TOOLS_REPORT_LONG_PAUSES_H

#include <json-c/json.h>
#include <stdbool.h>

enum { LISTED_PAUSES = 10 };

struct long_pauses {
    size_t count;
    struct long_pause {
        double start_ms, pause_ms, phase_ms;
        uint64_t index; /* of its collection; 0 if the log has none */
        int generation;
        bool background;
        const char *reason, *phase; /* the largest */
        char cause[128];
    } list[LISTED_PAUSES]; /* the longest first */
};

/* `pause` is one of the event's, and `known` has all but its phase and cause. */
void long_pauses_add(struct long_pauses *pauses, struct long_pause known, const json_object *event,
                     const json_object *pause);

/* A new array. */
json_object *long_pauses_to_json(const struct long_pauses *pauses);

#endif
