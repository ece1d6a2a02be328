/* Heap curves: the rows of one job that differ only in their heap limit. A curve's knee is the least limit
 * past which more memory buys little time. No state; any thread. */
#ifndef TOOLS_REPORT_KNEES_H
#define TOOLS_REPORT_KNEES_H

#include <json-c/json.h>

/* A knee takes at most so many times as long as the fastest point of its curve. */
static const double knee_slowdown = 1.1;

/* Gives each row that lies on a curve that curve's name, as `curve`. Returns a new array with an object for
 * each curve that has a knee, in the order of their first rows. That has the curve's `workload`, `threads`
 * and `scale`, its name as `configuration` and its indexes in `rows` as `curve_rows`; and the knee's
 * `limit_bytes` and `row`. */
json_object *knees_find(json_object *rows);

/* These take a knee's `curve_rows`. The first gives NULL past the end. */
const json_object *curve_point(const json_object *rows, const json_object *curve, size_t i);
double curve_best_s(const json_object *rows, const json_object *curve);

/* The seconds that a run took, or for a service that a request did. 0 if it failed. */
double row_time_s(const json_object *row);

#endif
