/* `harrow histogram` and `snapshot`: what fills the heap of a running process. Main thread only. */
#include "cli/target.h"
#include "os/files.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <sys/stat.h>

static void print_types(json_object *reply) {
    const json_object *types = json_object_object_get(reply, "types");
    printf("%14s %14s %12s  type\n", "bytes", "outside bytes", "objects");
    for (size_t i = 0; json_object_is_type(types, json_type_array) && i < json_object_array_length(types);
         i++) {
        const json_object *type = json_object_array_get_idx(types, i);
        printf("%14.0f %14.0f %12.0f  ", event_figure(type, "bytes"), event_figure(type, "outside_bytes"),
               event_figure(type, "count"));
        print_padded(stdout, text_of(type, "name"), 0);
        putchar('\n');
    }
}

enum exit_status histogram_command(const struct options *options) {
    return target_ask(options, options->operands[0], VERB_HISTOGRAM, NULL, print_types);
}

static bool ask_for_snapshot(void *context, int file, harrow_error *error) {
    struct remote_call *call = context;
    call->file = file;
    json_object *reply = remote_ask(call);
    bool is_written = reply != NULL;
    json_object_put(reply);
    *error = call->error;
    return is_written;
}

enum exit_status snapshot_command(const struct options *options) {
    struct control_folder folder;
    struct remote_call call;
    struct stat file;
    if (!options->output_path)
        return command_fail(STATUS_BAD_USAGE, "give -o FILE.heapsnapshot");
    if (lstat(options->output_path, &file) == 0 && !S_ISREG(file.st_mode))
        return command_fail(STATUS_BAD_USAGE, "%s is not a regular file", options->output_path);
    if (!target_find(&call, &folder, options, options->operands[0], VERB_SNAPSHOT))
        return STATUS_BAD_USAGE;
    if (!file_write_privately(options->output_path, ask_for_snapshot, &call, &call.error))
        return target_fail(&call);
    if (options->json) {
        json_object *result = json_object_new_object();
        json_object_object_add(result, "path", json_object_new_string(options->output_path));
        command_print_json(result);
    } else {
        printf("Wrote %s. Give it to 'harrow why', or load it in the Memory panel of Chrome's DevTools.\n",
               options->output_path);
    }
    return STATUS_DONE;
}
