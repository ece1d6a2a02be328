/* What `harrow` and `harrow-sim` share: help, dispatch to a subcommand, and printing. Main thread only. */
#include "cli/commands.h"

#include "bench/workload.h"
#include "config/report.h"
#include "os/text.h"
#include "tools/run/results_text.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

enum exit_status command_fail(enum exit_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program.name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return status;
}

void command_note(const char *line) {
    fprintf(stderr, "%s: note: %s\n", program.name, line);
}

void command_print_notes(const json_object *notes) {
    for (size_t i = 0; json_object_is_type(notes, json_type_array) && i < json_object_array_length(notes);
         i++) {
        const char *note = json_object_get_string(json_object_array_get_idx(notes, i));
        fprintf(stderr, "%s: note: ", program.name);
        print_padded(stderr, note ? note : "", 0);
        fputc('\n', stderr);
    }
}

void command_print_json(json_object *result) {
    if (program.add_to_result)
        program.add_to_result(result);
    json_object_object_add(result, "version", json_object_new_string(harrow_version()));
    /* Names of files and commands may hold any bytes. The text is a buffer of the result's, made anew each
     * time. */
    char *text = (char *)json_object_to_json_string_ext(result, JSON_C_TO_STRING_PLAIN |
                                                                    JSON_C_TO_STRING_NOSLASHESCAPE);
    text_repair(text);
    puts(text);
    json_object_put(result);
}

static void print_overview(FILE *out) {
    fprintf(out, "Usage: %s COMMAND [OPTION...]\n\n%s.\n\nCommands:\n", program.name, program.summary);
    for (size_t i = 0; i < program.command_count; i++)
        fprintf(out, "  %-11s%s\n", program.commands[i].name, program.commands[i].summary);
    fprintf(out,
            "\n'%s COMMAND --help' gives options and examples; '%s --version' gives the version.\n"
            "Exit status: 0 done, 1 the run failed, 2 bad usage or bad config, 130 interrupted.\n",
            program.name, program.name);
}

static void print_help(const struct command *command) {
    printf("Usage: %s %s [OPTION...] %s\n\n%s.\n%s\nOptions:\n", program.name, command->name,
           command->operands, command->summary, command->details);
    options_print_help(stdout, command->accepted_options);
    if (command->names_workloads) {
        puts("\nWorkloads:");
        for (size_t i = 0; workload_at(i); i++)
            printf("  %-20s%s\n", workload_at(i)->name, workload_at(i)->summary);
    }
    if (command->names_settings) {
        puts("\nSettings:");
        config_print_help(stdout);
    }
    printf("\nExamples:\n%s", command->examples);
}

static enum exit_status run_command(const struct command *command, int argc, char **argv) {
    struct options options;
    harrow_error error;
    enum exit_status status = STATUS_BAD_USAGE;
    if (!options_parse(&options, command->accepted_options, argc, argv, &error)) {
        command_fail(status, "%s; try '%s %s --help'", error.message, program.name, command->name);
    } else if (options.help) {
        print_help(command);
        status = STATUS_DONE;
    } else if (options.operand_count < command->min_operands) {
        command_fail(status, "missing %s; try '%s %s --help'", command->operands, program.name,
                     command->name);
    } else if (options.operand_count > command->max_operands) {
        command_fail(status, "unexpected argument '%s'; try '%s %s --help'",
                     options.operands[command->max_operands], program.name, command->name);
    } else {
        status = command->run(&options);
    }
    options_release(&options);
    return status;
}

static enum exit_status dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_BAD_USAGE;
    }
    const char *name = argv[1];
    for (size_t i = 0; i < program.command_count; i++)
        if (strcmp(name, program.commands[i].name) == 0)
            return run_command(&program.commands[i], argc - 1, argv + 1);

    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        print_overview(stdout);
    else if (strcmp(name, "--version") == 0)
        printf("%s %s\n", program.name, harrow_version());
    else
        return command_fail(STATUS_BAD_USAGE, "unknown command '%s'; try '%s --help'", name, program.name);
    return STATUS_DONE;
}

int main(int argc, char **argv) {
    enum exit_status status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = command_fail(STATUS_RUN_FAILED, "cannot write the results: %s", strerror(errno));
    return (int)status;
}
