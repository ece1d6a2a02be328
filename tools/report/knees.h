/* Heap curves: the rows of one job that differ only in their heap limit. A curve's knee is the least limit
 * past which more memory buys little time. No state; any thread. */
#ifndef TOOLS_REPORT_KNEES_H
#define TOOLS_REPORT_KNEES_H

#include <json-c/json.h>
#include <stdbool.h>

/* A knee takes at most so many times as long as the fastest point of its curve. */
static const double knee_slowdown = 1.1;

/* Gives each row that lies on a curve that curve's name, as `curve`. Returns a new array with an object for
 * each curve on which a run finished: its `workload`, `threads` and `scale`; its name, as `configuration`;
 * and the knee's `limit_bytes` and index in `rows`, as `row`. */
json_object *knees_find(json_object *rows);

/* For rows that knees_find has seen. */
bool is_same_curve(const json_object *row, const json_object *other);

/* The seconds that a run took, or for a service that a request did. 0 if it failed. */
double row_time_s(const json_object *row);

#endif
