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

void timeline_add(struct timeline *timeline, enum track track, struct peak peak) {
    double slot = ldexp(peak.time_ms * 1000, -timeline->doublings);
    while (slot >= TIMELINE_SLOTS) {
        widen_slots(timeline);
        slot /= 2;
    }
    struct peak *kept = &timeline->slots[(size_t)slot][track];
    *kept = higher(*kept, peak);
}

static json_object *track_to_json(const struct timeline *timeline, enum track track) {
    json_object *points = json_object_new_array();
    for (size_t slot = 0; slot < TIMELINE_SLOTS; slot++) {
        struct peak peak = timeline->slots[slot][track];
        if (peak.value <= 0)
            continue;
        json_object *point = json_numbers((double[]){peak.time_ms / 1000, peak.value}, 2);
        if (peak.index)
            json_object_array_add(point, json_object_new_uint64(peak.index));
        json_object_array_add(points, point);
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
