/* See scaling.h. */
#include "tools/report/scaling.h"

#include "tools/report/notes.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <string.h>

static bool is_set(const json_object *object, const char *key) {
    return json_object_get_boolean(json_object_object_get(object, key));
}

bool is_simulated(const json_object *object) {
    return is_set(object, "simulated");
}

bool scaling_row_has_place(const json_object *row) {
    const char *work = text_of(row, "work");
    return (strcmp(work, "growing") == 0 || strcmp(work, "fixed") == 0) &&
           json_object_is_type(json_object_object_get(row, "processors"), json_type_int) &&
           event_figure(row, "processors") >= 1;
}

static void note_gap(json_object *notes, const char *name, const json_object *rows, const char *gap,
                     const char *reason_key) {
    const json_object *row, *first = NULL;
    size_t count = 0;
    for (size_t i = 0; (row = json_object_array_get_idx(rows, i)); i++)
        if (is_set(row, gap) && count++ == 0)
            first = row;
    if (first)
        notes_add(notes, "%s has %zu %s run%s %.100s with %s work on %.0f: %.400s", name, count, gap,
                  count > 1 ? "s, such as" : ",", text_of(first, "workload"), text_of(first, "work"),
                  event_figure(first, "processors"), text_of(first, reason_key));
}

void scaling_note_gaps(json_object *notes, const char *name, const json_object *rows) {
    note_gap(notes, name, rows, "failed", "error");
    note_gap(notes, name, rows, "skipped", "skipped");
}

/* ---- Text ---- */

static const struct column {
    const char *title, *key;
    double factor;
    int decimals;
} columns[] = {
    {"nodes", "nodes", 1, 0},
    {"  time ms", "time_ms", 1, 1},
    {"time ratio", "time_ratio", 1, 2},
    {"speed-up", "speedup", 1, 2},
    {"efficiency", "efficiency", 1, 2},
    {"locks %", "lock_share", 100, 2},
    {"stall ms", "stall_max_ms", 1, 2},
    {"peak MiB", "max_rss_mib", 1, 0},
    {NULL, NULL, 0, 0},
};

static void print_heading(FILE *out, const json_object *row) {
    print_padded(out, text_of(row, "workload"), 0);
    fprintf(out, ", %s work%s%s\nprocessors", text_of(row, "work"), is_simulated(row) ? ", simulated" : "",
            strcmp(text_of(row, "figure"), "full_median_ms") == 0 ? "; the time is one full collection's"
                                                                  : "");
    for (const struct column *column = columns; column->key; column++)
        fprintf(out, "  %s", column->title);
    fputc('\n', out);
}

static void print_figures(FILE *out, const json_object *row) {
    for (const struct column *column = columns; column->key; column++) {
        const json_object *value = json_object_object_get(row, column->key);
        int width = (int)strlen(column->title);
        if (json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int))
            fprintf(out, "  %*.*f", width, column->decimals, column->factor * json_object_get_double(value));
        else
            fprintf(out, "  %*s", width, "-");
    }
    if (strcmp(text_of(row, "backend"), "workstation") == 0)
        fputs("  workstation mode", out);
}

static bool is_same_curve(const json_object *row, const json_object *other) {
    return strcmp(text_of(row, "workload"), text_of(other, "workload")) == 0 &&
           strcmp(text_of(row, "work"), text_of(other, "work")) == 0 &&
           is_simulated(row) == is_simulated(other);
}

void scaling_print_text(FILE *out, const json_object *rows) {
    const json_object *row, *previous = NULL;
    for (size_t i = 0; (row = json_object_array_get_idx(rows, i)); i++, previous = row) {
        if (!previous || !is_same_curve(row, previous)) {
            fputs(previous ? "\n" : "", out);
            print_heading(out, row);
        }
        fprintf(out, "%10.0f", event_figure(row, "processors"));
        if (is_set(row, "failed") || is_set(row, "skipped")) {
            fputs(is_set(row, "failed") ? "  FAILED: " : "  SKIPPED: ", out);
            print_padded(out, text_of(row, is_set(row, "failed") ? "error" : "skipped"), 0);
        } else {
            print_figures(out, row);
        }
        fputc('\n', out);
    }
}

/* ---- CSV ---- */

static const char *const csv_keys[] = {
    "simulated",  "work",       "processors",      "nodes",         "time_ms",      "time_ratio",
    "efficiency", "lock_share", "base_processors", "line_queue_ms", "remote_bytes", "shared_line_writes",
    "skipped",    NULL};

/* Each setting gets a column, so the further members are passed as settings, in a copy of the row. */
static json_object *with_further_columns(json_object *row) {
    json_object *copy = NULL;
    if (json_object_deep_copy(row, &copy, NULL) != 0)
        return NULL;
    if (!json_object_is_type(json_object_object_get(copy, "settings"), json_type_object))
        json_object_object_add(copy, "settings", json_object_new_object());
    for (const char *const *key = csv_keys; *key; key++)
        json_object_object_add(json_object_object_get(copy, "settings"), *key,
                               json_object_get(json_object_object_get(row, *key)));
    return copy;
}

void scaling_print_csv(FILE *out, const json_object *rows) {
    json_object *wider = json_object_new_array(), *row;
    for (size_t i = 0; (row = json_object_array_get_idx(rows, i)); i++)
        json_object_array_add(wider, is_simulated(row) || scaling_row_has_place(row)
                                         ? with_further_columns(row)
                                         : json_object_get(row));
    results_print_csv(out, wider);
    json_object_put(wider);
}
