/* See logged.h. */
#include "tests/support/logged.h"

#include "hosts/native/native.h"
#include "os/spool.h"

#include <stdlib.h>

struct fixture *fixture_start_logged(void **state, const char *settings, FILE **log) {
    *log = tmpfile();
    if (!*log)
        abort();
    char all_settings[512];
    snprintf(all_settings, sizeof all_settings, "%s EventLog=/proc/self/fd/%d", settings, fileno(*log));
    return fixture_start(state, all_settings);
}

FILE *log_caught_up(const struct fixture *f, FILE *log) {
    spool_wait(f->heap->instance.event_log.spool, UINT64_MAX);
    return log;
}

json_object *log_next_event(FILE *log) {
    char line[16384];
    clearerr(log);
    if (!fgets(line, sizeof line, log))
        return NULL;
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *event = json_tokener_parse_ex(tokener, line, -1);
    json_tokener_free(tokener);
    if (!json_object_is_type(event, json_type_object))
        fail_msg("not a JSON object: %s", line);
    return event;
}

json_object *event_field(const json_object *event, const char *key) {
    json_object *field = json_object_object_get(event, key);
    if (!field)
        fail_msg("the event has no %s", key);
    return field;
}

uint64_t event_number(const json_object *event, const char *key) {
    return json_object_get_uint64(event_field(event, key));
}

const char *event_text(const json_object *event, const char *key) {
    return json_object_get_string(event_field(event, key));
}
