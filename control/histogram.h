/* Counts the objects by type. For the leader, in a pause. */
#ifndef CONTROL_HISTOGRAM_H
#define CONTROL_HISTOGRAM_H

#include "control/heap_guide.h"

#include <json-c/json.h>

struct histogram_row {
    const struct type *type; /* NULL for the outside memory that no object says it owns */
    uint64_t objects, bytes, outside_bytes;
};

struct histogram {
    struct histogram_row *rows; /* most bytes first, inside and outside together; the caller frees them */
    size_t count;
};

/* `pressure_bytes` is all the outside memory that the program has reported. False if there is no memory. */
bool histogram_take(struct histogram *histogram, const struct space *space, const struct heap_guide *guide,
                    size_t pressure_bytes);

/* A new array of objects with name, count, bytes and outside_bytes. */
json_object *histogram_to_json(const struct histogram *histogram, const struct heap_guide *guide);

#endif
