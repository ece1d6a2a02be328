/* See results_text.h. */
#include "tools/run/results_text.h"

#include "os/text.h"
#include "tools/run/log_reader.h"
#include "tools/run/service_results.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *text_of(const json_object *row, const char *key) {
    const char *text = json_object_get_string(json_object_object_get(row, key));
    return text ? text : "";
}

const json_object *worst_of(const json_object *row) {
    const json_object *maxima = json_object_object_get(row, "max");
    return json_object_is_type(maxima, json_type_object) ? maxima : row;
}

/* ---- For a terminal ---- */

void print_padded(FILE *out, const char *text, size_t width) {
    const unsigned char *bytes = (const unsigned char *)text;
    for (size_t length = strlen(text), i = 0; i < length || i < width; i++) {
        bool is_wide_control =
            i < length && bytes[i] == 0xC2 && (bytes[i + 1] & 0xE0) == 0x80; /* U+0080 to U+009F */
        i += is_wide_control;
        fputc(i >= length || is_wide_control || iscntrl(bytes[i]) ? ' ' : bytes[i], out);
    }
}

void print_figure(FILE *out, const json_object *row, const char *key, int width, int decimals) {
    if (json_object_object_get(row, key))
        fprintf(out, " %*.*f", width, decimals, event_figure(row, key));
    else
        fprintf(out, " %*s", width, "-");
}

static void print_verdict(FILE *out, const json_object *row, size_t name_width) {
    print_padded(out, text_of(row, "configuration"), name_width);
    if (event_figure(row, "failed")) {
        fputs("  FAILED: ", out);
        print_padded(out, text_of(row, "error"), 0);
    } else {
        char ratio[64] = "";
        if (strcmp(text_of(row, "verdict"), "baseline") != 0 && event_figure(row, "wall_ratio"))
            snprintf(ratio, sizeof ratio,
                     event_figure(row, "wall_ratio_low") ? "%.2f (%.2f to %.2f)" : "%.2f",
                     event_figure(row, "wall_ratio"), event_figure(row, "wall_ratio_low"),
                     event_figure(row, "wall_ratio_high"));
        print_figure(out, row, "runs", 5, 0);
        print_figure(out, row, "wall_s", 8, 3);
        print_figure(out, row, "cpu_s", 8, 3);
        print_figure(out, row, "pauses", 8, 0);
        print_figure(out, row, "pause_total_ms", 10, 1);
        print_figure(out, worst_of(row), "pause_max_ms", 8, 2);
        print_figure(out, worst_of(row), "stall_max_ms", 9, 2);
        print_figure(out, row, "max_rss_mib", 9, 0);
        fprintf(out, "  %-21s ", ratio);
        print_padded(out, text_of(row, "verdict"), 0);
    }
    fputc('\n', out);
}

bool is_same_job(const json_object *row, const json_object *other) {
    return strcmp(text_of(row, "workload"), text_of(other, "workload")) == 0 &&
           event_figure(row, "scale") == event_figure(other, "scale") &&
           event_figure(row, "threads") == event_figure(other, "threads");
}

size_t configuration_width(const json_object *rows) {
    size_t width = strlen("settings");
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        size_t length = strlen(text_of(json_object_array_get_idx(rows, i), "configuration"));
        width = length > width ? length : width;
    }
    return width;
}

void results_print_verdicts(FILE *out, const json_object *rows) {
    if (is_service_row(json_object_array_get_idx(rows, 0))) {
        service_print_results(out, rows);
        return;
    }
    size_t count = json_object_array_length(rows), width = configuration_width(rows);
    bool has_intervals = false;
    for (size_t i = 0; i < count; i++)
        has_intervals |= event_figure(json_object_array_get_idx(rows, i), "wall_ratio_low") > 0;
    for (size_t i = 0; i < count; i++) {
        const json_object *row = json_object_array_get_idx(rows, i);
        if (i == 0 || !is_same_job(row, json_object_array_get_idx(rows, i - 1))) {
            fputs(i ? "\n" : "", out);
            print_padded(out, text_of(row, "workload"), 0);
            if (event_figure(row, "threads"))
                fprintf(out, ", threads %.0f, scale %.0f", event_figure(row, "threads"),
                        event_figure(row, "scale"));
            fprintf(out,
                    "\n%-*s  runs   time s    CPU s   pauses  paused ms   max ms  stall ms  peak MiB  "
                    "time ratio%s\n",
                    (int)width, "settings", has_intervals ? " (95%)" : "");
        }
        print_verdict(out, row, width);
    }
}

/* ---- CSV ---- */

static const char *const columns[] = {"workload",
                                      "configuration",
                                      "backend",
                                      "heaps",
                                      "size",
                                      "threads",
                                      "scale",
                                      "repeat",
                                      "runs",
                                      "wall_s",
                                      "wall_ratio",
                                      "wall_ratio_low",
                                      "wall_ratio_high",
                                      "verdict",
                                      "alloc_mib",
                                      "pauses",
                                      "pause_total_ms",
                                      "pause_p50_ms",
                                      "pause_p99_ms",
                                      "pause_max_ms",
                                      "max_rss_mib",
                                      "error",
                                      NULL};

/* These follow the settings, because scripts may find the columns before them by place. */
static const char *const later_columns[] = {
    "stall_max_ms",     "cpu_s",   "gc_cpu_s",    "mmu_10ms",     "mmu_100ms",
    "heap_limit_bytes", "speedup", "speedup_low", "speedup_high", NULL};

/* And these come last, if some row is a service's. */
static const char *const service_columns[] = {"requests_per_s", "latency_p50_ms", "latency_p99_ms",
                                              "latency_max_ms", "against",        NULL};

static void print_text_cell(FILE *out, const char *text) {
    const char *first = text + strspn(text, " ");
    fputs(*first && strchr("=+-@\t\r\n", *first) ? "\"'" : "\"", out);
    char *repaired = strdup(text);
    if (repaired)
        text_repair(repaired);
    for (const char *at = repaired ? repaired : text; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputc('"', out);
    free(repaired);
}

static void print_cell(FILE *out, const char *separator, json_object *value) {
    fputs(separator, out);
    if (json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int))
        fputs(json_object_get_string(value), out);
    else if (value)
        print_text_cell(out, json_object_get_string(value));
}

/* An object whose keys are the names. */
static json_object *setting_names(const json_object *rows) {
    json_object *names = json_object_new_object();
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *settings = json_object_object_get(json_object_array_get_idx(rows, i), "settings");
        json_object_iter member;
        if (json_object_is_type(settings, json_type_object))
            json_object_object_foreachC(settings, member) json_object_object_add(names, member.key, NULL);
    }
    return names;
}

static bool has_service(const json_object *rows) {
    for (size_t i = 0; i < json_object_array_length(rows); i++)
        if (is_service_row(json_object_array_get_idx(rows, i)))
            return true;
    return false;
}

void results_print_csv(FILE *out, const json_object *rows) {
    bool names_services = has_service(rows);
    json_object *names = setting_names(rows);
    json_object_iter name;
    for (const char *const *column = columns; *column; column++)
        fprintf(out, "%s%s", column == columns ? "" : ",", *column);
    json_object_object_foreachC(names, name) {
        fputc(',', out);
        print_text_cell(out, name.key);
    }
    for (const char *const *column = later_columns; *column; column++)
        fprintf(out, ",%s", *column);
    for (const char *const *column = service_columns; names_services && *column; column++)
        fprintf(out, ",%s", *column);
    fputc('\n', out);
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        const json_object *row = json_object_array_get_idx(rows, i);
        for (const char *const *column = columns; *column; column++)
            print_cell(out, column == columns ? "" : ",", json_object_object_get(row, *column));
        json_object_object_foreachC(names, name)
            print_cell(out, ",", json_object_object_get(json_object_object_get(row, "settings"), name.key));
        for (const char *const *column = later_columns; *column; column++)
            print_cell(out, ",", json_object_object_get(row, *column));
        for (const char *const *column = service_columns; names_services && *column; column++)
            print_cell(out, ",", json_object_object_get(row, *column));
        fputc('\n', out);
    }
    json_object_put(names);
}
