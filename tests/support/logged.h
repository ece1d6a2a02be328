/* A fixture that keeps an event log, and a reader for it. */
#ifndef TESTS_SUPPORT_LOGGED_H
#define TESTS_SUPPORT_LOGGED_H

#include "tests/support/fixture.h"

#include <json-c/json.h>
#include <stdio.h>

/* Like fixture_start. `*log` is a temporary file, for the caller to close. */
struct fixture *fixture_start_logged(void **state, const char *settings, FILE **log);

/* A collection waits only briefly for its line, so call this before reading. Returns `log`. */
FILE *log_caught_up(const struct fixture *f, FILE *log);

/* The next line, which must be strict JSON, or NULL at the end. Release it with json_object_put. */
json_object *log_next_event(FILE *log);

/* Each fails the test if the key is missing. */
json_object *event_field(const json_object *event, const char *key);
uint64_t event_number(const json_object *event, const char *key);
const char *event_text(const json_object *event, const char *key);

#endif
