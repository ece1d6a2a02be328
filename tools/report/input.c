/* See input.h. */
#include "tools/report/input.h"

#include "config/json_text.h"
#include "core/observe/event_log.h"
#include "os/messages.h"
#include "tools/report/scaling.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <errno.h>
#include <json-c/json_visit.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define EXPECTED "an event log, or the --json output of bench, compare, sweep, tune or bench/scaling"

struct source {
    const char *path;
    FILE *file;
    struct json_text text;
    size_t lines_read, bytes_read;
};

/* ---- JSON objects, one after another ---- */

/* Also skips byte-order marks. Returns the next byte without taking it. */
static int skip_space(struct source *source) {
    int byte;
    while ((byte = getc_unlocked(source->file)) > 0 && strchr(" \t\r\n\xEF\xBB\xBF", byte))
        source->lines_read += byte == '\n';
    return ungetc(byte, source->file);
}

/* Stops at a closing brace, as only there can an object end. */
static size_t read_piece(struct source *source, char *piece, size_t capacity) {
    size_t length = 0;
    for (int byte = 0; length < capacity && byte != '}' && (byte = getc_unlocked(source->file)) != EOF;) {
        source->lines_read += byte == '\n';
        piece[length++] = (char)byte;
    }
    source->bytes_read += length;
    return length;
}

/* A new object, or NULL. */
static json_object *read_object(struct source *source, harrow_error *error) {
    size_t first_line = source->lines_read + 1;
    char piece[4096];
    int64_t weight = 0;
    for (size_t length; (length = read_piece(source, piece, sizeof piece));) {
        if (source->bytes_read > (size_t)MAX_RESULTS_MIB << 20) {
            fail_with(error, "%s: a file of results may have at most %d MiB", source->path, MAX_RESULTS_MIB);
            return NULL;
        }
        if (json_is_too_dense(piece, length, &weight))
            return null_with(error, "%s:%zu: too many small values for " EXPECTED, source->path, first_line);
        json_object *object;
        json_text_feed(&source->text, piece, length);
        enum json_tokener_error problem = json_text_take(&source->text, &object);
        if (problem == json_tokener_continue)
            continue;
        if (!object)
            fail_with(error, "%s:%zu: bad JSON: %s", source->path, first_line,
                      problem ? json_tokener_error_desc(problem) : "out of memory");
        return object;
    }
    fail_with(error, "%s:%zu: the file ends in the middle of a JSON object", source->path, first_line);
    return NULL;
}

/* ---- Results ---- */

/* json-c takes NaN and Infinity, and would write them back, which no other parser accepts. */
static int stop_at_non_number(json_object *value, int flags, json_object *parent, const char *key,
                              size_t *index, void *found) {
    (void)flags, (void)parent, (void)key, (void)index;
    *(bool *)found = json_object_is_type(value, json_type_double) && !isfinite(json_object_get_double(value));
    return *(bool *)found ? JSON_C_VISIT_RETURN_STOP : JSON_C_VISIT_RETURN_CONTINUE;
}

static bool is_named_and_finite(json_object *row) {
    bool has_non_number = false;
    json_c_visit(row, 0, stop_at_non_number, &has_non_number);
    return !has_non_number && json_object_is_type(json_object_object_get(row, "workload"), json_type_string);
}

static bool is_row(json_object *row) {
    return is_named_and_finite(row) && (event_figure(row, "failed") || event_figure(row, "wall_s") > 0);
}

static bool is_experiment(const json_object *object) {
    const char *kind = text_of(object, "kind");
    const json_object *rows = json_object_object_get(object, "results");
    if (!json_object_is_type(rows, json_type_array))
        return false;
    for (size_t i = 0; i < json_object_array_length(rows); i++)
        if (!is_row(json_object_array_get_idx(rows, i)))
            return false;
    return strcmp(kind, "compare") == 0 || strcmp(kind, "sweep") == 0 || strcmp(kind, "tune") == 0;
}

/* `harrow bench` prints a bare row. */
static json_object *wrap_single_run(json_object *row) {
    json_object *result = json_object_new_object(), *rows = json_object_new_array();
    json_object_object_del(row, "version");
    json_object_object_add(row, "runs", json_object_new_int(1));
    json_object_array_add(rows, json_object_get(row));
    json_object_object_add(result, "kind", json_object_new_string("bench"));
    json_object_object_add(result, "results", rows);
    return result;
}

/* ---- The file ---- */

static bool read_log(struct input *input, struct source *source, const json_object *first,
                     harrow_error *error) {
    input->log = calloc(1, sizeof *input->log);
    if (!input->log)
        return fail_with(error, "out of memory");
    log_summary_add(first, input->log);
    return log_read_rest(source->file, source->path, source->lines_read, log_summary_add, input->log,
                         &input->was_cut, error);
}

static bool take_scaling(struct input *input, const struct source *source, json_object *result,
                         harrow_error *error) {
    const json_object *rows = json_object_object_get(result, "results");
    if (!json_object_is_type(rows, json_type_array))
        return fail_with(error, "%s: the scaling results have no array named \"results\"", source->path);
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        if (!is_named_and_finite(row) || !scaling_row_has_place(row))
            return fail_with(error,
                             "%s: row %zu of the scaling results needs a workload, growing or fixed work, "
                             "a count of processors, and no infinite figure",
                             source->path, i + 1);
        /* Rows are printed without their result, so each must say it. */
        if (is_simulated(result) || is_simulated(row))
            json_object_object_add(row, "simulated", json_object_new_boolean(true));
    }
    json_object_array_add(input->results, json_object_get(result));
    return true;
}

static bool take_object(struct input *input, struct source *source, json_object *object,
                        harrow_error *error) {
    if (is_event(object))
        return read_log(input, source, object, error);
    if (strcmp(text_of(object, "kind"), "scaling") == 0)
        return take_scaling(input, source, object, error);
    if (is_experiment(object))
        json_object_array_add(input->results, json_object_get(object));
    else if (is_row(object))
        json_object_array_add(input->results, wrap_single_run(object));
    else if (json_object_object_get(object, "pause_ms"))
        return fail_with(error, "%s: not an event log of version %d", source->path, EVENT_LOG_VERSION);
    else
        return fail_with(error, "%s: this JSON is not " EXPECTED, source->path);
    return true;
}

static bool read_source(struct input *input, struct source *source, harrow_error *error) {
    for (int byte; !input->log && (byte = skip_space(source)) != EOF;) {
        if (byte != '{')
            return fail_with(error, "%s:%zu: not JSON in UTF-8; expected " EXPECTED, source->path,
                             source->lines_read + 1);
        json_object *object = read_object(source, error);
        bool is_taken = object && take_object(input, source, object, error);
        json_object_put(object);
        if (!is_taken)
            return false;
    }
    if (ferror(source->file))
        return fail_with(error, "%s: %s", source->path, strerror(errno));
    return source->bytes_read ||
           fail_with(error, "%s: the file is empty, as is the log of a program that never collected",
                     source->path);
}

bool input_read_stream(struct input *input, FILE *file, const char *name, harrow_error *error) {
    *input = (struct input){.results = json_object_new_array()};
    struct source source = {.path = name, .file = file};
    bool is_read =
        json_text_open(&source.text) ? read_source(input, &source, error) : fail_with(error, "out of memory");
    json_text_close(&source.text);
    return is_read;
}

bool input_read(struct input *input, const char *path, harrow_error *error) {
    *input = (struct input){0};
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_with(error, "%s: %s", path, strerror(errno));
    bool is_read = input_read_stream(input, file, path, error);
    fclose(file);
    return is_read;
}

void input_release(struct input *input) {
    free(input->log);
    json_object_put(input->results);
}
