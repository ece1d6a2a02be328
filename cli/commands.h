/* The subcommands of `harrow`; their table is in cli/harrow.c. All run on the main thread.
 * Results go to standard output; progress, notes and errors to standard error. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/options.h"

#include <json-c/json.h>

enum exit_status {
    STATUS_DONE = 0,
    STATUS_RUN_FAILED = 1, /* out of memory, wrong checksum, failed check */
    STATUS_BAD_USAGE = 2,  /* also a bad config */
    STATUS_INTERRUPTED = 130,
};

struct command {
    const char *name;
    const char *operands; /* as the usage line shows them */
    size_t min_operands;
    size_t max_operands;
    unsigned accepted_options;
    bool names_workloads; /* its help lists them */
    bool names_settings;
    const char *summary;
    const char *details;
    const char *examples;
    /* Called with an operand count that is within the bounds above. */
    enum exit_status (*run)(const struct options *options);
};

enum {
    COMMON_OPTIONS = OPTION_CONFIG | OPTION_SET | OPTION_JSON | OPTION_HELP,
    WORKLOAD_OPTIONS = COMMON_OPTIONS | OPTION_THREADS | OPTION_SIZE | OPTION_SCALE | OPTION_REPEAT,
};

/* Each executable defines its own. */
extern const struct program {
    const char *name, *summary;
    const struct command *commands;
    size_t command_count;
    void (*add_to_result)(json_object *result); /* may be NULL */
} program;

enum exit_status bench_command(const struct options *options);
enum exit_status compare_command(const struct options *options);
enum exit_status sweep_command(const struct options *options);
enum exit_status minheap_command(const struct options *options);
enum exit_status tune_command(const struct options *options);
enum exit_status report_command(const struct options *options);
enum exit_status stress_command(const struct options *options);
enum exit_status dotnet_command(const struct options *options);
enum exit_status topology_command(const struct options *options);
enum exit_status ps_command(const struct options *options);
enum exit_status top_command(const struct options *options);
enum exit_status log_command(const struct options *options);
enum exit_status set_command(const struct options *options);
enum exit_status collect_command(const struct options *options);
enum exit_status histogram_command(const struct options *options);
enum exit_status snapshot_command(const struct options *options);
enum exit_status why_command(const struct options *options);
enum exit_status config_of_process(const struct options *options);

/* `harrow config [FILE]`: takes --config, --set and --json, and at most one operand. */
enum exit_status config_command(const struct options *options);

/* Prints the program's name and the message to standard error, and returns `status`. */
enum exit_status command_fail(enum exit_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Prints that name, "note: " and the line to standard error. */
void command_note(const char *line);
/* The same for each string of an array that came from outside. */
void command_print_notes(const json_object *notes);
/* Adds "version" to `result`, prints it as one line and releases it. */
void command_print_json(json_object *result);

#endif
