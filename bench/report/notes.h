/* Remarks on input that is incomplete, kept as a JSON array of strings. No state; any thread. */
#ifndef BENCH_REPORT_NOTES_H
#define BENCH_REPORT_NOTES_H

#include <json-c/json.h>

void notes_add(json_object *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
