/* Remarks on input that is incomplete, kept as a JSON array of strings. No state; any thread. */
#ifndef TOOLS_REPORT_NOTES_H
#define TOOLS_REPORT_NOTES_H

#include <json-c/json.h>

void notes_add(json_object *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
