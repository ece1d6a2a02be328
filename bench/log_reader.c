/* See log_reader.h. */
#include "bench/log_reader.h"

#include "bench/error.h"
#include "core/observe/event_log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

double event_figure(const json_object *object, const char *key) {
    return json_object_get_double(json_object_object_get(object, key));
}

static bool read_lines(FILE *file, const char *path, char *line, event_visitor *visit, void *context,
                       bool *was_cut, harrow_error *error) {
    for (size_t number = 1; fgets(line, MAX_EVENT_BYTES, file); number++) {
        if (!line[strspn(line, " \t\r\n")])
            continue;
        json_object *event = json_tokener_parse(line);
        bool is_event =
            json_object_object_get(event, "pause_ms") && event_figure(event, "version") == EVENT_LOG_VERSION;
        if (is_event)
            visit(event, context);
        *was_cut = !event && feof(file);
        json_object_put(event);
        if (!is_event && !*was_cut)
            return fail_with(error, "%s:%zu: not a line of an event log of version %d", path, number,
                             EVENT_LOG_VERSION);
    }
    return !ferror(file) || fail_with(error, "%s: %s", path, strerror(errno));
}

bool log_read(const char *path, event_visitor *visit, void *context, bool *was_cut, harrow_error *error) {
    *was_cut = false;
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_with(error, "%s: %s", path, strerror(errno));
    char *line = malloc(MAX_EVENT_BYTES);
    bool is_read = line ? read_lines(file, path, line, visit, context, was_cut, error)
                        : fail_with(error, "out of memory");
    free(line);
    fclose(file);
    return is_read;
}
