/* The running process that a subcommand is aimed at. Main thread only. */
#ifndef CLI_TARGET_H
#define CLI_TARGET_H

#include "cli/commands.h"
#include "tools/remote/remote.h"

/* Both print why they fail, which is then bad usage. The second prepares a call to the process. */
bool target_find_folder(struct control_folder *folder, const struct options *options);
bool target_find(struct remote_call *call, struct control_folder *folder, const struct options *options,
                 const char *pid, enum control_verb verb);

/* Prints why the call failed. */
enum exit_status target_fail(const struct remote_call *call);

/* Asks, and has `print` show the reply, unless --json prints it whole. */
enum exit_status target_ask(const struct options *options, const char *pid, enum control_verb verb,
                            json_object *arguments, void (*print)(json_object *reply));

#endif
