/* Reads an event log a line at a time, in constant memory. No state; any thread. */
#ifndef BENCH_LOG_READER_H
#define BENCH_LOG_READER_H

#include <harrow/base.h>
#include <json-c/json.h>

enum { MAX_EVENT_BYTES = 1 << 20 };

typedef void event_visitor(const json_object *event, void *context);

/* A last line that was cut off is left out, and sets `*was_cut`. Any other bad line is an error. */
bool log_read(const char *path, event_visitor *visit, void *context, bool *was_cut, harrow_error *error);

/* 0 if it is missing. */
double event_figure(const json_object *object, const char *key);

#endif
