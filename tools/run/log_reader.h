/* Reads an event log once from start to end, in constant memory, so a pipe will do. No state; any thread. */
#ifndef TOOLS_RUN_LOG_READER_H
#define TOOLS_RUN_LOG_READER_H

#include <harrow/base.h>
#include <json-c/json.h>
#include <stdio.h>

enum { MAX_EVENT_BYTES = 1 << 20 };

/* Called in the order of the lines, one call at a time, but not always on the caller's thread. */
typedef void event_visitor(const json_object *event, void *context);

/* A last line that was cut off is left out, and sets `*was_cut`. Any other bad line is an error. */
bool log_read(const char *path, event_visitor *visit, void *context, bool *was_cut, harrow_error *error);

/* The same for an open file, of which `lines_read` lines are gone. */
bool log_read_rest(FILE *file, const char *path, size_t lines_read, event_visitor *visit, void *context,
                   bool *was_cut, harrow_error *error);

/* Whether it is a line of a log of the version that we know. */
bool is_event(const json_object *object);

/* Folds an event into the collector's CPU time and the utilisations among `metrics`, which start as NAN. */
void event_add_costs(const json_object *event, double *metrics);

/* Whether JSON has so many values for its length that parsing it would take far too much memory. It is given
 * piece by piece, and `*weight` starts at 0. */
bool json_is_too_dense(const char *piece, size_t length, int64_t *weight);

/* 0 if it is missing or not finite. */
double event_figure(const json_object *object, const char *key);

#endif
