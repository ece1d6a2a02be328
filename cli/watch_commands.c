/* `harrow ps`, `top` and `log`: watch running processes. Main thread only. */
#include "cli/target.h"
#include "config/table.h"
#include "os/clock.h"
#include "os/wait.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const json_object *status_of(const json_object *statuses, double pid) {
    for (size_t i = 0; statuses && i < json_object_array_length(statuses); i++)
        if (event_figure(json_object_array_get_idx(statuses, i), "pid") == pid)
            return json_object_array_get_idx(statuses, i);
    return NULL;
}

static void print_rate(const json_object *now, const json_object *before, const char *key, double scale,
                       double most) {
    if (event_figure(before, "start_time_s") == event_figure(now, "start_time_s"))
        printf(" %8.1f", fmin((event_figure(now, key) - event_figure(before, key)) * scale, most));
    else
        printf(" %8s", "-");
}

/* Rates are shown if `elapsed_s` is not 0. */
static void print_table(const json_object *statuses, const json_object *earlier, double elapsed_s) {
    printf("    PID backend     heap MiB live MiB     gen0   gen1   gen2   max ms%s  command\n",
           elapsed_s ? "    MiB/s paused %    CPU %" : "");
    for (size_t i = 0; i < json_object_array_length(statuses); i++) {
        const json_object *now = json_object_array_get_idx(statuses, i),
                          *before = status_of(earlier, event_figure(now, "pid"));
        printf("%7.0f ", event_figure(now, "pid"));
        if (*text_of(now, "error")) {
            print_padded(stdout, text_of(now, "error"), 0);
            putchar('\n');
            continue;
        }
        print_padded(stdout, text_of(now, "backend"), strlen("workstation"));
        printf(" %8.1f %8.1f %8" PRIu64 " %6" PRIu64 " %6" PRIu64 " %8.2f",
               event_figure(now, "committed_bytes") / MIB, event_figure(now, "live_bytes") / MIB,
               remote_element(now, "gen_collections", GEN0), remote_element(now, "gen_collections", GEN1),
               remote_element(now, "gen_collections", GEN2), event_figure(now, "pause_max_ms"));
        if (elapsed_s) {
            print_rate(now, before, "allocated_bytes", 1 / elapsed_s / MIB, INFINITY);
            /* A pause is counted whole when it ends, and may have begun several frames ago. */
            print_rate(now, before, "pause_total_ms", 0.1 / elapsed_s, 100);
            print_rate(now, before, "cpu_s", 100 / elapsed_s, INFINITY);
        }
        fputs("  ", stdout);
        print_padded(stdout, text_of(now, "command"), 0);
        putchar('\n');
    }
}

enum exit_status ps_command(const struct options *options) {
    struct control_folder folder;
    harrow_error error;
    if (!target_find_folder(&folder, options))
        return STATUS_BAD_USAGE;
    json_object *statuses = remote_statuses(&folder, &error);
    if (!statuses)
        return command_fail(STATUS_RUN_FAILED, "%s", error.message);
    if (options->json) {
        json_object *result = json_object_new_object();
        json_object_object_add(result, "processes", statuses);
        command_print_json(result);
        return STATUS_DONE;
    }
    print_table(statuses, NULL, 0);
    if (!json_object_array_length(statuses))
        command_note("a process is listed if it runs with Control=true, or under 'harrow dotnet'");
    json_object_put(statuses);
    return STATUS_DONE;
}

/* The status of the call's process, or else of all. */
static json_object *sample(struct remote_call *call) {
    if (!call->pid)
        return remote_statuses(call->folder, &call->error);
    json_object *status = remote_ask(call), *statuses = status ? json_object_new_array() : NULL;
    if (status)
        json_object_array_add(statuses, status);
    return statuses;
}

enum exit_status top_command(const struct options *options) {
    struct control_folder folder;
    struct remote_call call = {.folder = &folder};
    if (options->operand_count ? !target_find(&call, &folder, options, options->operands[0], VERB_STATUS)
                               : !target_find_folder(&folder, options))
        return STATUS_BAD_USAGE;
    json_object *earlier = NULL, *statuses;
    uint64_t earlier_ns = 0;
    for (unsigned frame = 0; (statuses = sample(&call)); frame++) {
        fputs(isatty(STDOUT_FILENO) ? "\033[H\033[2J" : frame ? "\n" : "", stdout);
        print_table(statuses, earlier, seconds_since(earlier_ns));
        json_object_put(earlier);
        earlier = statuses, earlier_ns = now_ns();
        if (fflush(stdout) != 0 || (frame && frame == options->seconds))
            break;
        sleep_ns(NS_PER_S);
    }
    json_object_put(earlier);
    return statuses ? STATUS_DONE : target_fail(&call);
}

enum exit_status log_command(const struct options *options) {
    struct control_folder folder;
    struct remote_call call;
    if (!target_find(&call, &folder, options, options->operands[0], VERB_LOG))
        return STATUS_BAD_USAGE;
    int connection = remote_open_lines(&call);
    FILE *lines = connection >= 0 ? fdopen(connection, "r") : NULL;
    if (!lines)
        return target_fail(&call);
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, lines)) > 0 && line[length - 1] == '\n';)
        if (fputs(line, stdout) < 0 || fflush(stdout) != 0)
            break;
    free(line);
    fclose(lines);
    return STATUS_DONE;
}
