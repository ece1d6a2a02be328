/* See target.h. */
#include "cli/target.h"

#include "hosts/native/config.h"
#include "tools/run/results_text.h"

#include <string.h>

enum { QUICK_PATIENCE_MS = 5000 };

bool target_find_folder(struct control_folder *folder, const struct options *options) {
    harrow_error error;
    struct settings settings = {0};
    harrow_config *config = options_new_config(options, &error);
    bool is_found = config && native_config_gather(config, &settings, &error) &&
                    folder_name(folder, settings_text(&settings, SETTING_CONTROL_DIRECTORY), &error);
    harrow_config_free(config);
    settings_release(&settings);
    if (!is_found)
        command_fail(STATUS_BAD_USAGE, "%s", error.message);
    return is_found;
}

bool target_find(struct remote_call *call, struct control_folder *folder, const struct options *options,
                 const char *pid, enum control_verb verb) {
    *call = (struct remote_call){folder, remote_parse_pid(pid, strlen(pid)), verb,
                                 .patience_ms = verb < VERB_SET || verb >= VERB_RECENT
                                                    ? QUICK_PATIENCE_MS
                                                    : options->timeout_s * 1000};
    if (!call->pid)
        command_fail(STATUS_BAD_USAGE, "'%s' is not a process id; 'harrow ps' lists them", pid);
    return call->pid && target_find_folder(folder, options);
}

enum exit_status target_fail(const struct remote_call *call) {
    fputs("harrow: ", stderr);
    print_padded(stderr, call->error.message, 0);
    fputc('\n', stderr);
    return call->fault == REMOTE_REFUSED && call->verb == VERB_SET ? STATUS_BAD_USAGE : STATUS_RUN_FAILED;
}

enum exit_status target_ask(const struct options *options, const char *pid, enum control_verb verb,
                            json_object *arguments, void (*print)(json_object *reply)) {
    struct control_folder folder;
    struct remote_call call;
    if (!target_find(&call, &folder, options, pid, verb))
        return STATUS_BAD_USAGE;
    call.arguments = arguments;
    json_object *reply = remote_ask(&call), *settings = json_object_object_get(reply, "settings");
    if (!reply)
        return target_fail(&call);
    if (options->json)
        command_print_json(json_object_get(settings ? settings : reply));
    else
        print(reply);
    json_object_put(reply);
    return STATUS_DONE;
}
