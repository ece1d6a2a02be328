/* See service_results.h. */
#include "tools/run/service_results.h"

#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <math.h>
#include <string.h>

static const struct aspect {
    const char *name;
    enum metric metric;
} aspects[] = {
    {"throughput", METRIC_REQUESTS_PER_S},
    {"p99 latency", METRIC_REQUEST_P99_MS},
    {"memory", METRIC_MAX_RSS_MIB},
    {"longest pause", METRIC_PAUSE_MAX_MS},
};

static const struct column {
    const char *title;
    enum metric metric;
    int decimals;
    bool is_worst; /* of any run, and not their median */
} columns[] = {
    {"requests/s", METRIC_REQUESTS_PER_S, .decimals = 0},
    {"p50 ms", METRIC_REQUEST_P50_MS, .decimals = 2},
    {"p99 ms", METRIC_REQUEST_P99_MS, .decimals = 2},
    {"slowest ms", METRIC_REQUEST_MAX_MS, .decimals = 1, .is_worst = true},
    {"peak MiB", METRIC_MAX_RSS_MIB, .decimals = 0},
    {"pauses", METRIC_PAUSES, .decimals = 0},
    {"paused ms", METRIC_PAUSE_TOTAL_MS, .decimals = 1},
    {"longest ms", METRIC_PAUSE_MAX_MS, .decimals = 2, .is_worst = true},
};

enum { ASPECT_COUNT = sizeof aspects / sizeof *aspects, COLUMN_COUNT = sizeof columns / sizeof *columns };

static bool has_figure(const struct series *series, enum metric metric) {
    return !isnan(series_summary(series, metric).median);
}

void service_add_comparisons(json_object *row, const struct series *series) {
    static const char *const verdicts[] = {
        [JUDGED_UNCLEAR] = "no clear difference", [JUDGED_BETTER] = "better", [JUDGED_WORSE] = "worse"};
    if (series == series->baseline || isnan(series_ratio(series, METRIC_REQUESTS_PER_S).median))
        return;
    json_object *comparisons = json_object_new_object();
    for (const struct aspect *aspect = aspects; aspect < aspects + ASPECT_COUNT; aspect++) {
        enum metric metric = aspect->metric;
        if (!has_figure(series, metric) || !has_figure(series->baseline, metric))
            continue;
        json_object *comparison = json_object_new_object();
        struct interval interval = series_ratio_interval(series, metric);
        json_object_object_add(comparison, "ratio", json_number(series_ratio(series, metric).median));
        json_object_object_add(comparison, "low", json_number(interval.low));
        json_object_object_add(comparison, "high", json_number(interval.high));
        json_object_object_add(comparison, "verdict",
                               json_object_new_string(verdicts[series_judge(series, metric)]));
        json_object_object_add(comparisons, metric_name(metric), comparison);
    }
    json_object_object_add(row, "against", json_object_new_string(series->baseline->configuration->name));
    json_object_object_add(row, "comparisons", comparisons);
}

bool is_service_row(const json_object *row) {
    return *text_of(row, "url");
}

static const json_object *comparison_of(const json_object *row, const struct aspect *aspect) {
    return json_object_object_get(json_object_object_get(row, "comparisons"), metric_name(aspect->metric));
}

void service_describe_verdicts(char *text, size_t capacity, const json_object *row) {
    *text = '\0';
    for (const struct aspect *aspect = aspects; aspect < aspects + ASPECT_COUNT; aspect++) {
        size_t length = strlen(text);
        if (comparison_of(row, aspect))
            snprintf(text + length, capacity - length, "%s%s in %s", length ? ", " : "",
                     text_of(comparison_of(row, aspect), "verdict"), aspect->name);
    }
}

/* ---- For a terminal ---- */

static int width_of(const struct column *column) {
    return (int)strlen(column->title) + 1;
}

static void print_row(FILE *out, const json_object *row, size_t name_width) {
    print_padded(out, text_of(row, "configuration"), name_width);
    if (event_figure(row, "failed")) {
        fputs("  FAILED: ", out);
        print_padded(out, text_of(row, "error"), 0);
    } else {
        print_figure(out, row, "runs", 5, 0);
        for (const struct column *column = columns; column < columns + COLUMN_COUNT; column++)
            print_figure(out, column->is_worst ? worst_of(row) : row, metric_name(column->metric),
                         width_of(column), column->decimals);
    }
    fputc('\n', out);
}

static void print_table(FILE *out, const json_object *rows) {
    const json_object *first = json_object_array_get_idx(rows, 0), *row;
    size_t name_width = configuration_width(rows);
    print_padded(out, text_of(first, "workload"), 0);
    fputc('\n', out);
    print_padded(out, text_of(first, "url"), 0);
    fprintf(out, " for %.0f s on %.0f connections, after %.0f s of warming up\n%-*s  runs",
            event_figure(first, "duration_s"), event_figure(first, "connections"),
            event_figure(first, "warm_up_s"), (int)name_width, "settings");
    for (const struct column *column = columns; column < columns + COLUMN_COUNT; column++)
        fprintf(out, " %*s", width_of(column), column->title);
    fputc('\n', out);
    for (size_t i = 0; (row = json_object_array_get_idx(rows, i)); i++)
        print_row(out, row, name_width);
    fputs("\nMedians, but for the slowest request and the longest pause of any run.\n"
          "A ratio is taken within each round, and has a 95% confidence interval.\n",
          out);
}

/* A ratio of pauses can be tiny, or in the millions against runs with no pause at all. */
static void print_ratio(FILE *out, const char *lead, double ratio) {
    fprintf(out, ratio >= 0.1 && ratio < 1000 ? "%s%.2f" : "%s%.2g", lead, ratio);
}

static void print_comparison(FILE *out, const char *aspect_name, const json_object *comparison) {
    fprintf(out, "  %-15s", aspect_name);
    print_padded(out, text_of(comparison, "verdict"), sizeof "no clear difference");
    print_ratio(out, " ", event_figure(comparison, "ratio"));
    if (event_figure(comparison, "low")) {
        print_ratio(out, " times (", event_figure(comparison, "low"));
        print_ratio(out, " to ", event_figure(comparison, "high"));
        fputs(")\n", out);
    } else {
        fputs(" times (one round gives no interval)\n", out);
    }
}

void service_print_results(FILE *out, const json_object *rows) {
    print_table(out, rows);
    const json_object *row;
    for (size_t i = 0; (row = json_object_array_get_idx(rows, i)); i++) {
        if (!*text_of(row, "against"))
            continue;
        fputs(strcmp(text_of(row, "backend"), "peer") == 0 ? "\n" : "\nHarrow, as ", out);
        print_padded(out, text_of(row, "configuration"), 0);
        fputs(", against ", out);
        print_padded(out, text_of(row, "against"), 0);
        fputs(":\n", out);
        for (const struct aspect *aspect = aspects; aspect < aspects + ASPECT_COUNT; aspect++)
            if (comparison_of(row, aspect))
                print_comparison(out, aspect->name, comparison_of(row, aspect));
    }
}
