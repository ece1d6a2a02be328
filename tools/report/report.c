/* See report.h. */
#include "tools/report/report.h"

#include "os/messages.h"
#include "tools/report/findings.h"
#include "tools/report/input.h"
#include "tools/report/knees.h"
#include "tools/report/notes.h"
#include "tools/report/scaling.h"
#include "tools/report/shards.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <string.h>

/* A page gets passed around, so folders are named only where they tell two files apart. */
static const char *short_name(const char *path, char *const *paths, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(basename(paths[i]), basename(path)) == 0 && strcmp(paths[i], path) != 0)
            return path;
    return basename(path);
}

static bool is_kind(const json_object *result, const char *kind) {
    return strcmp(text_of(result, "kind"), kind) == 0;
}

static void append_rows(json_object *rows, const json_object *result) {
    const json_object *more = json_object_object_get(result, "results");
    for (size_t i = 0; i < json_object_array_length(more); i++)
        json_object_array_add(rows, json_object_get(json_object_array_get_idx(more, i)));
}

static bool add_log(struct report *report, const struct input *input, const char *name, harrow_error *error) {
    if (json_object_array_length(report->logs) == MAX_REPORT_LOGS)
        return fail_with(error, "a report takes at most %d event logs", MAX_REPORT_LOGS);
    json_object *log = json_object_new_object();
    json_object_object_add(log, "row", log_summary_to_row(input->log, name));
    json_object_object_add(log, "charts", log_summary_to_charts(input->log));
    json_object_array_add(report->logs, log);
    findings_of_log(report->findings, name, input->log);
    if (input->was_cut)
        notes_add(report->notes, "%s is cut off in its last line, and was read up to there", name);
    if (input->log->restarts)
        notes_add(report->notes, "%s holds several runs, which are shown one after another", name);
    return true;
}

static bool has_simulated_row(const json_object *result) {
    const json_object *rows = json_object_object_get(result, "results");
    for (size_t i = 0; i < json_object_array_length(rows); i++)
        if (is_simulated(json_object_array_get_idx(rows, i)))
            return true;
    return false;
}

/* Real and simulated runs never share a chart. */
static bool are_like_runs(const json_object *result, const json_object *other) {
    return is_kind(result, "bench") && is_kind(other, "bench") &&
           has_simulated_row(result) == has_simulated_row(other);
}

/* `groups` is an array of arrays. Each of those becomes one experiment. */
static void add_to_group(json_object *groups, json_object *result) {
    json_object *group;
    for (size_t i = 0; (group = json_object_array_get_idx(groups, i)); i++) {
        const json_object *first = json_object_array_get_idx(group, 0);
        if (shards_belong_together(first, result) || are_like_runs(first, result))
            break;
    }
    if (!group) {
        group = json_object_new_array();
        json_object_array_add(groups, group);
    }
    json_object_array_add(group, json_object_get(result));
}

static void add_result(struct report *report, json_object *groups, json_object *result, const char *name) {
    json_object_object_add(result, "name", json_object_new_string(name));
    if (is_kind(result, "bench"))
        json_object_object_add(json_object_array_get_idx(json_object_object_get(result, "results"), 0),
                               "configuration", json_object_new_string(name));
    if (event_figure(result, "interrupted"))
        notes_add(report->notes, "%s is from a run that was interrupted", name);
    add_to_group(groups, result);
}

static json_object *rows_of_group(const json_object *group, json_object *notes) {
    const json_object *first = json_object_array_get_idx(group, 0);
    if (shards_belong_together(first, first))
        return shards_merge(group, notes);
    json_object *rows = json_object_new_array();
    for (size_t i = 0; i < json_object_array_length(group); i++)
        append_rows(rows, json_object_array_get_idx(group, i));
    return rows;
}

static void name_file_in_findings(json_object *findings, size_t from, const char *name) {
    json_object *finding;
    for (size_t i = from; (finding = json_object_array_get_idx(findings, i)); i++) {
        char subject[1024];
        snprintf(subject, sizeof subject, "%s: %s", name, text_of(finding, "subject"));
        json_object_object_add(finding, "subject", json_object_new_string(subject));
    }
}

static void add_experiment(struct report *report, const json_object *group, bool is_one_of_several) {
    size_t earlier_findings = json_object_array_length(report->findings);
    const json_object *first = json_object_array_get_idx(group, 0);
    json_object *experiment = json_object_new_object(), *rows = rows_of_group(group, report->notes);
    char name[512];
    size_t others = json_object_array_length(group) - 1;
    snprintf(name, sizeof name, others ? "%s and %zu more" : "%s", text_of(first, "name"), others);
    json_object_object_add(experiment, "kind", json_object_new_string(text_of(first, "kind")));
    json_object_object_add(experiment, "name", json_object_new_string(name));
    json_object_object_add(experiment, "results", rows);
    json_object_object_add(experiment, "simulated", json_object_new_boolean(has_simulated_row(experiment)));
    /* The rows of a tuning or of separate runs were not made to lie on curves. */
    json_object *knees =
        is_kind(first, "compare") || is_kind(first, "sweep") ? knees_find(rows) : json_object_new_array();
    json_object_object_add(experiment, "knees", knees);
    json_object_array_add(report->experiments, experiment);
    if (is_kind(first, "tune"))
        findings_of_tuning(report->findings, first);
    else if (is_kind(first, "scaling"))
        scaling_note_gaps(report->notes, name, rows);
    else
        findings_of_rows(report->findings, rows, knees);
    if (is_one_of_several)
        name_file_in_findings(report->findings, earlier_findings, name);
}

static void note_simulation(struct report *report) {
    const json_object *experiment;
    for (size_t i = 0; (experiment = json_object_array_get_idx(report->experiments, i)); i++) {
        if (is_simulated(experiment)) {
            notes_add(report->notes,
                      "simulated figures come from a model, not from a real machine. It leaves out memory "
                      "bandwidth, hyperthreads and clock speeds, the kernel's own locks (page faults scale "
                      "perfectly), sharing by plain (non-atomic) writes, and most of what a workload "
                      "computes between allocations");
            return;
        }
    }
}

static bool add_file(struct report *report, json_object *groups, const char *path, const char *name,
                     harrow_error *error) {
    struct input input;
    bool is_added = input_read(&input, path, error) && (!input.log || add_log(report, &input, name, error));
    for (size_t i = 0; is_added && i < json_object_array_length(input.results); i++)
        add_result(report, groups, json_object_array_get_idx(input.results, i), name);
    input_release(&input);
    return is_added;
}

static struct report empty_report(void) {
    return (struct report){json_object_new_array(), json_object_new_array(), json_object_new_array(),
                           json_object_new_array()};
}

bool report_read_log(struct report *report, FILE *log, const char *name, harrow_error *error) {
    *report = empty_report();
    if (ungetc(getc(log), log) == EOF)
        return fail_with(error, "%s has not collected yet", name);
    struct input input;
    bool is_read =
        input_read_stream(&input, log, name, error) && (!input.log || add_log(report, &input, name, error));
    input_release(&input);
    return is_read;
}

bool report_read(struct report *report, char *const *paths, size_t count, harrow_error *error) {
    *report = empty_report();
    json_object *groups = json_object_new_array();
    bool is_read = true;
    for (size_t i = 0; is_read && i < count; i++)
        is_read = add_file(report, groups, paths[i], short_name(paths[i], paths, count), error);
    if (json_object_array_length(report->logs) == 2)
        findings_of_two_logs(report->findings,
                             json_object_object_get(json_object_array_get_idx(report->logs, 0), "row"),
                             json_object_object_get(json_object_array_get_idx(report->logs, 1), "row"));
    for (size_t i = 0; is_read && i < json_object_array_length(groups); i++)
        add_experiment(report, json_object_array_get_idx(groups, i), json_object_array_length(groups) > 1);
    note_simulation(report);
    json_object_put(groups);
    return is_read;
}

void report_release(struct report *report) {
    json_object_put(report->logs);
    json_object_put(report->experiments);
    json_object_put(report->findings);
    json_object_put(report->notes);
}

json_object *report_rows(const struct report *report) {
    json_object *rows = json_object_new_array();
    for (size_t i = 0; i < json_object_array_length(report->logs); i++)
        json_object_array_add(
            rows, json_object_get(json_object_object_get(json_object_array_get_idx(report->logs, i), "row")));
    for (size_t i = 0; i < json_object_array_length(report->experiments); i++)
        append_rows(rows, json_object_array_get_idx(report->experiments, i));
    return rows;
}

json_object *report_knees(const struct report *report) {
    json_object *all = json_object_new_array(), *experiment, *knee;
    size_t first_row = json_object_array_length(report->logs);
    for (size_t i = 0; (experiment = json_object_array_get_idx(report->experiments, i)); i++) {
        for (size_t k = 0; (knee = json_object_array_get_idx(json_object_object_get(experiment, "knees"), k));
             k++) {
            json_object *copy = NULL;
            json_object_deep_copy(knee, &copy, NULL);
            json_object_object_add(copy, "row",
                                   json_object_new_uint64(first_row + (size_t)event_figure(knee, "row")));
            json_object_object_del(copy, "curve_rows");
            json_object_array_add(all, copy);
        }
        first_row += json_object_array_length(json_object_object_get(experiment, "results"));
    }
    return all;
}
