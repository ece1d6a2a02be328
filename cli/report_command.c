/* `harrow report`: event logs and results become a page, a summary or rows. Main thread only. */
#include "cli/target.h"
#include "tools/report/page.h"
#include "tools/report/scaling.h"
#include "tools/report/text.h"
#include "tools/run/results_text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static bool is_input(const struct options *options, const struct stat *file) {
    struct stat input;
    for (size_t i = 0; i < options->operand_count; i++)
        if (stat(options->operands[i], &input) == 0 && input.st_dev == file->st_dev &&
            input.st_ino == file->st_ino)
            return true;
    return false;
}

static bool begins_like_json(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool is_json = fgetc(file) == '{';
    fclose(file);
    return is_json;
}

/* `harrow report -o *.jsonl` makes the first log the output, without its being an input. */
static bool would_destroy_data(const struct options *options) {
    struct stat output;
    return stat(options->output_path, &output) == 0 && S_ISREG(output.st_mode) &&
           (is_input(options, &output) || begins_like_json(options->output_path));
}

static bool write_page(const char *path, const struct report *report) {
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    report_print_page(file, report);
    bool is_written = !ferror(file);
    return fclose(file) == 0 && is_written;
}

static void print_rows(const struct options *options, const struct report *report) {
    json_object *rows = report_rows(report);
    if (options->csv) {
        scaling_print_csv(stdout, rows);
        json_object_put(rows);
        return;
    }
    json_object *result = json_object_new_object();
    json_object_object_add(result, "kind", json_object_new_string("report"));
    json_object_object_add(result, "results", rows);
    json_object *pauses = json_object_new_object(), *log;
    for (size_t i = 0; (log = json_object_array_get_idx(report->logs, i)); i++)
        json_object_object_add(
            pauses, text_of(json_object_object_get(log, "row"), "workload"),
            json_object_get(json_object_object_get(json_object_object_get(log, "charts"), "long_pauses")));
    json_object_object_add(result, "longest_pauses", pauses);
    json_object_object_add(result, "knees", report_knees(report));
    json_object_object_add(result, "findings", json_object_get(report->findings));
    json_object_object_add(result, "notes", json_object_get(report->notes));
    command_print_json(result);
}

static enum exit_status present(const struct options *options, const struct report *report) {
    command_print_notes(report->notes);
    if (options->output_path && !write_page(options->output_path, report))
        return command_fail(STATUS_RUN_FAILED, "cannot write %s: %s", options->output_path, strerror(errno));
    if (options->json || options->csv)
        print_rows(options, report);
    else if (!options->output_path)
        report_print_text(stdout, report);
    return STATUS_DONE;
}

static enum exit_status report_on_process(const struct options *options) {
    struct control_folder folder;
    struct remote_call call;
    if (!target_find(&call, &folder, options, options->pid, VERB_RECENT))
        return STATUS_BAD_USAGE;
    int connection = remote_open_lines(&call);
    FILE *lines = connection >= 0 ? fdopen(connection, "r") : NULL;
    if (!lines)
        return target_fail(&call);
    char name[32];
    (void)snprintf(name, sizeof name, "process %d", call.pid);
    struct report report;
    harrow_error error;
    enum exit_status status = report_read_log(&report, lines, name, &error)
                                  ? present(options, &report)
                                  : command_fail(STATUS_RUN_FAILED, "%s", error.message);
    report_release(&report);
    fclose(lines);
    return status;
}

enum exit_status report_command(const struct options *options) {
    if (!options->pid == !options->operand_count)
        return command_fail(STATUS_BAD_USAGE, "%s; try 'harrow report --help'",
                            options->pid ? "give either FILE... or --pid, not both" : "missing FILE...");
    if (options->output_path && would_destroy_data(options))
        return command_fail(
            STATUS_BAD_USAGE,
            "%s is an input or other JSON, and will not be overwritten; give -o a name such as report.html",
            options->output_path);
    if (options->pid)
        return report_on_process(options);
    struct report report;
    harrow_error error;
    enum exit_status status = report_read(&report, options->operands, options->operand_count, &error)
                                  ? present(options, &report)
                                  : command_fail(STATUS_BAD_USAGE, "%s", error.message);
    report_release(&report);
    return status;
}
