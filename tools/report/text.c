/* See text.h. */
#include "tools/report/text.h"

#include "tools/report/scaling.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <string.h>

static void print_shares(FILE *out, const char *label, const json_object *parts_ms, double total_ms) {
    const double least_percent = 0.5;
    const char *separator = "";
    json_object_iter part;
    fprintf(out, "  %-14s", label);
    json_object_object_foreachC(parts_ms, part) {
        double percent = 100 * json_object_get_double(part.val) / total_ms;
        if (total_ms > 0 && percent > least_percent) {
            fprintf(out, "%s%s %.0f%%", separator, part.key, percent);
            separator = ", ";
        }
    }
    fputc('\n', out);
}

static double collections_of(const json_object *row, size_t generation) {
    return json_object_get_double(
        json_object_array_get_idx(json_object_object_get(row, "gen_collections"), generation));
}

static void print_long_pauses(FILE *out, const json_object *pauses) {
    enum { MOST_PRINTED = 5 };
    const json_object *pause;
    for (size_t i = 0; i < MOST_PRINTED && (pause = json_object_array_get_idx(pauses, i)); i++) {
        fprintf(out, "  %-14s%.2f ms at %.3f s, ", i ? "" : "longest", event_figure(pause, "pause_ms"),
                event_figure(pause, "start_s"));
        if (event_figure(pause, "index"))
            fprintf(out, "index %s, ", text_of(pause, "index"));
        fprintf(out, "%s gen%s, %s; %s %.2f ms: %s\n",
                event_figure(pause, "background") ? "background" : "blocking", text_of(pause, "generation"),
                text_of(pause, "reason"), text_of(pause, "phase"), event_figure(pause, "phase_ms"),
                text_of(pause, "cause"));
    }
}

static void print_log(FILE *out, const json_object *log) {
    const json_object *row = json_object_object_get(log, "row"),
                      *charts = json_object_object_get(log, "charts");
    double paused_ms = event_figure(row, "pause_total_ms"), heaps = event_figure(row, "heaps");
    print_padded(out, text_of(row, "workload"), 0);
    fprintf(out, ": %s backend, %.0f heap%s\n", text_of(row, "backend"), heaps, heaps == 1 ? "" : "s");
    fprintf(out, "  time          %.3f s, to the %s\n", event_figure(row, "wall_s"),
            event_figure(row, "has_end") ? "end of the run" : "last collection");
    fprintf(out, "  memory        %.0f MiB allocated, at most %.0f MiB committed\n",
            event_figure(row, "alloc_mib"), event_figure(row, "peak_committed_mib"));
    fprintf(out, "  collections   gen0 %.0f, gen1 %.0f, gen2 %.0f (%.0f in the background)\n",
            collections_of(row, 0), collections_of(row, 1), collections_of(row, 2),
            event_figure(row, "background_collections"));
    fprintf(out, "  pauses        total %.1f ms, p50 %.3f ms, p99 %.3f ms, max %.3f ms\n", paused_ms,
            event_figure(row, "pause_p50_ms"), event_figure(row, "pause_p99_ms"),
            event_figure(row, "pause_max_ms"));
    if (json_object_object_get(row, "stall_max_ms"))
        fprintf(out, "  stalls        max %.3f ms; assists took %.1f ms in all\n",
                event_figure(row, "stall_max_ms"), event_figure(row, "throttle_total_ms"));
    if (json_object_object_get(row, "gc_cpu_s"))
        fprintf(out,
                "  utilisation   at least %.0f%% in any 10 ms, and %.0f%% in any 100 ms; the collector "
                "worked for %.3f s\n",
                100 * event_figure(row, "mmu_10ms"), 100 * event_figure(row, "mmu_100ms"),
                event_figure(row, "gc_cpu_s"));
    print_shares(out, "by phase", json_object_object_get(charts, "phase_ms"), paused_ms);
    print_shares(out, "by reason", json_object_object_get(charts, "reason_ms"), paused_ms);
    print_long_pauses(out, json_object_object_get(charts, "long_pauses"));
    fputc('\n', out);
}

static void print_experiment(FILE *out, const json_object *experiment) {
    print_padded(out, text_of(experiment, "name"), 0);
    fprintf(out, ": %s%s\n", text_of(experiment, "kind"), is_simulated(experiment) ? ", simulated" : "");
    if (strcmp(text_of(experiment, "kind"), "scaling") == 0)
        scaling_print_text(out, json_object_object_get(experiment, "results"));
    else
        results_print_verdicts(out, json_object_object_get(experiment, "results"));
    fputc('\n', out);
}

static void print_line(FILE *out, const char *lead, const char *text) {
    fputs(lead, out);
    print_padded(out, text, 0);
    fputc('\n', out);
}

static void print_findings(FILE *out, const json_object *findings) {
    const json_object *finding, *previous = NULL;
    for (size_t i = 0; (finding = json_object_array_get_idx(findings, i)); i++, previous = finding) {
        if (!previous || strcmp(text_of(finding, "subject"), text_of(previous, "subject")) != 0)
            print_line(out, "Findings for ", text_of(finding, "subject"));
        print_line(out, "  - ", text_of(finding, "text"));
        if (*text_of(finding, "try"))
            print_line(out, "    Try ", text_of(finding, "try"));
    }
}

void report_print_text(FILE *out, const struct report *report) {
    for (size_t i = 0; i < json_object_array_length(report->logs); i++)
        print_log(out, json_object_array_get_idx(report->logs, i));
    for (size_t i = 0; i < json_object_array_length(report->experiments); i++)
        print_experiment(out, json_object_array_get_idx(report->experiments, i));
    print_findings(out, report->findings);
}
