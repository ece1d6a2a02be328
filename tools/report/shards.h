/* Puts the shards of a sweep back together. No state; any thread. */
#ifndef TOOLS_REPORT_SHARDS_H
#define TOOLS_REPORT_SHARDS_H

#include <json-c/json.h>
#include <stdbool.h>

enum { MAX_SHARDS = 1024 };

/* Whether both results are parts of one sweep that was split. */
bool shards_belong_together(const json_object *result, const json_object *other);

/* A new array with the rows of the array `shards`, in the order of the unsplit sweep. Of a repeated shard the
 * first counts. Missing and repeated ones get a note. */
json_object *shards_merge(const json_object *shards, json_object *notes);

#endif
