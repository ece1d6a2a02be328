/* See timeline.h. */
#include "tools/report/timeline.h"

#include "bench/measurement.h"

#include <math.h>

static struct peak higher(struct peak first, struct peak second) {
    return second.value > first.value ? second : first;
}

static void widen_slots(struct timeline *timeline) {
    for (size_t slot = 0; slot < TIMELINE_SLOTS; slot++)
        for (enum track track = 0; track < TRACK_COUNT; track++)
            timeline->slots[slot][track] =
                2 * slot < TIMELINE_SLOTS
                    ? higher(timeline->slots[2 * slot][track], timeline->slots[2 * slot + 1][track])
                    : (struct peak){0};
    timeline->doublings++;
}

void timeline_add(struct timeline *timeline, enum track track, double time_ms, double value) {
    double slot = ldexp(time_ms * 1000, -timeline->doublings);
    while (slot >= TIMELINE_SLOTS) {
        widen_slots(timeline);
        slot /= 2;
    }
    struct peak *peak = &timeline->slots[(size_t)slot][track];
    *peak = higher(*peak, (struct peak){time_ms, value});
}

static json_object *track_to_json(const struct timeline *timeline, enum track track) {
    json_object *points = json_object_new_array();
    for (size_t slot = 0; slot < TIMELINE_SLOTS; slot++) {
        struct peak peak = timeline->slots[slot][track];
        if (peak.value > 0)
            json_object_array_add(points, json_numbers((double[]){peak.time_ms / 1000, peak.value}, 2));
    }
    return points;
}

json_object *timeline_to_json(const struct timeline *timeline) {
#define NAME(name, text) [name] = (text),
    static const char *const names[] = {TRACKS(NAME)};
    json_object *tracks = json_object_new_object();
    for (enum track track = 0; track < TRACK_COUNT; track++)
        json_object_object_add(tracks, names[track], track_to_json(timeline, track));
    return tracks;
}
