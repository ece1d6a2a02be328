/* `harrow why`. Main thread only. */
#include "cli/commands.h"

enum exit_status why_command(const struct options *options) {
    return command_fail(STATUS_RUN_FAILED, "cannot read %s yet", options->operands[0]);
}
