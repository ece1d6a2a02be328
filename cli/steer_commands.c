/* `harrow set`, `collect` and `config --pid`: change a running process, and show how it is set. Main thread
 * only. */
#include "cli/target.h"
#include "config/table.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <stdlib.h>
#include <string.h>

static void print_settings(json_object *reply) {
    char *table = strdup(text_of(reply, "table")), *rest = table;
    for (const char *line; (line = strsep(&rest, "\n")) && *line; putchar('\n'))
        print_padded(stdout, line, 0);
    free(table);
    command_print_notes(json_object_object_get(json_object_object_get(reply, "settings"), "notes"));
}

enum exit_status config_of_process(const struct options *options) {
    return target_ask(options, options->pid, VERB_CONFIG, NULL, print_settings);
}

enum exit_status set_command(const struct options *options) {
    json_object *patch = json_object_new_object();
    enum exit_status status = STATUS_DONE;
    for (size_t i = 1; i < options->operand_count && status == STATUS_DONE; i++) {
        char *value = options->operands[i];
        const char *name = strsep(&value, "=");
        if (value)
            json_object_object_add(patch, name, *value ? json_object_new_string(value) : NULL);
        else
            status = command_fail(STATUS_BAD_USAGE, "a setting is Name=Value, not '%s'", name);
    }
    if (status == STATUS_DONE)
        status = target_ask(options, options->operands[0], VERB_SET, patch, print_settings);
    json_object_put(patch);
    return status;
}

static void print_collection(json_object *reply) {
    printf("Collected gen2 in %.2f ms: objects took %.1f MiB, and now take %.1f; %.1f MiB are committed.\n",
           event_figure(reply, "pause_ms"), event_figure(reply, "before_bytes") / MIB,
           event_figure(reply, "after_bytes") / MIB, event_figure(reply, "committed_bytes") / MIB);
}

enum exit_status collect_command(const struct options *options) {
    return target_ask(options, options->operands[0], VERB_COLLECT, NULL, print_collection);
}
