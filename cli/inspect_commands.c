/* `harrow histogram` and `snapshot`: what fills the heap of a running process. Main thread only. */
#include "cli/target.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* Written beside its place, so that a failure leaves an earlier file whole. */
static enum exit_status save_snapshot(struct remote_call *call, const char *path) {
    char partial[PATH_MAX + sizeof ".XXXXXX"];
    (void)snprintf(partial, sizeof partial, "%s.XXXXXX", path);
    if ((call->file = mkstemp(partial)) < 0)
        return command_fail(STATUS_RUN_FAILED, "cannot write %s: %s", path, strerror(errno));
    json_object *reply = remote_ask(call);
    enum exit_status status =
        !reply ? target_fail(call)
        : rename(partial, path) == 0
            ? STATUS_DONE
            : command_fail(STATUS_RUN_FAILED, "cannot write %s: %s", path, strerror(errno));
    if (status != STATUS_DONE)
        unlink(partial);
    close(call->file);
    json_object_put(reply);
    return status;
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
    enum exit_status status = save_snapshot(&call, options->output_path);
    if (status == STATUS_DONE && options->json) {
        json_object *result = json_object_new_object();
        json_object_object_add(result, "path", json_object_new_string(options->output_path));
        command_print_json(result);
    } else if (status == STATUS_DONE) {
        printf("Wrote %s. Load it in the Memory panel of Chrome's DevTools.\n", options->output_path);
    }
    return status;
}
