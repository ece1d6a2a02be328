/* The `harrow` program: its table of subcommands, their help, and dispatch. Main thread only. */
#include "cli/commands.h"

#include "bench/workload.h"
#include "config/report.h"
#include "tools/run/results_text.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

enum {
    COMMON_OPTIONS = OPTION_CONFIG | OPTION_SET | OPTION_JSON | OPTION_HELP,
    WORKLOAD_OPTIONS = COMMON_OPTIONS | OPTION_THREADS | OPTION_SIZE | OPTION_SCALE | OPTION_REPEAT,
    EXPERIMENT_OPTIONS = WORKLOAD_OPTIONS | OPTION_TIMEOUT | OPTION_COMMAND,
};

static const struct command commands[] = {
    {
        .name = "bench",
        .operands = "WORKLOAD",
        .min_operands = 1,
        .max_operands = 1,
        .accepted_options = WORKLOAD_OPTIONS,
        .names_workloads = true,
        .summary = "Run one workload and print what the collector did",
        .details = "The run fails if it runs out of memory or its checksum is not the known one.\n",
        .examples = "  harrow bench cache --threads 1\n"
                    "  harrow bench trees --set Server=true --set Gen0Size=64MB --json\n",
        .run = bench_command,
    },
    {
        .name = "compare",
        .operands = "[Name=a,b,c...] [WORKLOAD...] [-- COMMAND...]",
        .max_operands = SIZE_MAX,
        .accepted_options = EXPERIMENT_OPTIONS | OPTION_LISTS | OPTION_CSV | OPTION_RUNS |
                            OPTION_EQUAL_BUDGETS | OPTION_AXES | OPTION_PEER | OPTION_STOCK,
        .names_workloads = true,
        .summary = "Set the workstation backend beside the server backend",
        .details =
            "Each run is a fresh process, and four configurations take turns: workstation and server, and\n"
            "the same with Concurrent=false, as blocking and server-blocking. Other settings apply to all.\n"
            "By default it runs the first five workloads, 5 times each, or as often as fits in 45 "
            "seconds.\n\n"
            "Budgets are per heap, so server has more in total. With --equal-budgets each server heap\n"
            "gets Gen0Size, Gen1Size and Gen2Size (8MB, 16MB and 128MB unless set), and workstation\n"
            "gets the sum over those heaps.\n\n"
            "--threads and --scale take lists, for a table of speed-up and efficiency. Name=a,b,c runs\n"
            "every side at each value; a heap limit may be a multiple of the least heap, as in 2x.\n",
        .examples = "  harrow compare\n"
                    "  harrow compare cache trees --runs 9 --json\n"
                    "  harrow compare --stock -- harrow dotnet app.dll\n"
                    "  harrow compare HeapHardLimit=1.2x,2x,4x --peer boehm=./on-boehm --json -- ./program\n"
                    "  harrow compare --threads 1,2,4,8 --scale 1,10 --runs 3\n"
                    "  harrow compare gcbench --equal-budgets --set Gen0Size=32MB\n",
        .run = compare_command,
    },
    {
        .name = "sweep",
        .operands = "Name=a,b,c... [WORKLOAD...] [-- COMMAND...]",
        .min_operands = 1,
        .max_operands = SIZE_MAX,
        .accepted_options = EXPERIMENT_OPTIONS | OPTION_AXES | OPTION_CSV | OPTION_RUNS | OPTION_SHARD |
                            OPTION_PEER | OPTION_STOCK,
        .names_workloads = true,
        .summary = "Measure every combination of some settings",
        .details =
            "Each run is a fresh process, and the combinations take turns. The first is the baseline. There\n"
            "are 6 rounds, and up to 30 within 2 minutes while a difference is unsettled. Ctrl-C prints\n"
            "what has finished. The default workload is gcbench; a command is any program that uses "
            "Harrow.\n",
        .examples = "  harrow sweep Gen0Size=256KB,4MB,64MB Server=false,true\n"
                    "  harrow sweep PauseGoal=2ms,10ms,none --csv -- ./my-program input.txt\n"
                    "  harrow sweep Gen0Size=1MB,8MB Gen1Size=4MB,32MB trees --shard 1/2 --json > 1.json\n",
        .run = sweep_command,
    },
    {
        .name = "minheap",
        .operands = "[WORKLOAD | -- COMMAND...]",
        .max_operands = 1,
        .accepted_options = EXPERIMENT_OPTIONS,
        .names_workloads = true,
        .summary = "Find the least heap in which a workload or a program finishes",
        .details = "It bisects HeapHardLimit to within 2%. A run that takes 50 times as long as one with no "
                   "limit, and\n"
                   "10 s more, counts as not finishing.\n",
        .examples = "  harrow minheap cache --threads 1\n"
                    "  harrow minheap --json -- ./my-program input.txt\n",
        .run = minheap_command,
    },
    {
        .name = "tune",
        .operands = "[WORKLOAD | -- COMMAND...]",
        .max_operands = 1,
        .accepted_options = EXPERIMENT_OPTIONS | OPTION_GOAL | OPTION_MAX_PAUSE | OPTION_MAX_MEMORY |
                            OPTION_SECONDS | OPTION_OUTPUT,
        .names_workloads = true,
        .summary = "Search for better settings, and write them as a config file",
        .details =
            "It starts from --config, --set and the environment, and confirms its winner against them in\n"
            "fresh runs. If nothing is clearly better, the file gets the starting settings. Its name must\n"
            "end in .json, .config or .xml; one that is already there becomes FILE~.\n",
        .examples = "  harrow tune --goal throughput -o fast.json -- ./my-program input.txt\n"
                    "  harrow tune --goal memory --max-pause 20ms -o app.config -- harrow dotnet app.dll\n"
                    "  harrow tune --config textbook.json --seconds 60 -o better.json gcbench\n",
        .run = tune_command,
    },
    {
        .name = "report",
        .operands = "FILE...",
        .max_operands = SIZE_MAX,
        .accepted_options = COMMON_OPTIONS | OPTION_OUTPUT | OPTION_CSV | OPTION_PID,
        .summary = "Turn event logs and results into findings and a page of charts",
        .details =
            "A FILE is an event log, or the --json output of bench, compare, sweep or tune. The shards of a\n"
            "sweep are merged. -o writes one HTML page that needs no network; without it a summary is\n"
            "printed. --json and --csv print the rows of all files together. --pid reports on the last\n"
            "1,024 collections of a running process.\n",
        .examples = "  harrow report gc.jsonl\n"
                    "  harrow report workstation.jsonl server.jsonl sweep.json -o report.html\n"
                    "  harrow report --pid 4242\n"
                    "  harrow report shard-*.json --csv > sweep.csv\n",
        .run = report_command,
    },
    {
        .name = "config",
        .operands = "[FILE]",
        .max_operands = 1,
        .accepted_options = COMMON_OPTIONS | OPTION_DOTNET | OPTION_PID,
        .summary = "Show each setting's requested value, effective value and origin",
        .details = "Later sources win: default, file, HARROW_<Name> in the environment, --set.\n"
                   "With --dotnet, FILE is the program's .dll or its runtimeconfig.json, and DOTNET_GC<Name> "
                   "counts too.\n",
        .examples = "  harrow config app.runtimeconfig.json\n"
                    "  harrow config --set Server=true --json\n"
                    "  harrow config --dotnet app.dll\n",
        .run = config_command,
    },
    {
        .name = "topology",
        .operands = "",
        .accepted_options = COMMON_OPTIONS,
        .summary = "Show the processors, memory nodes, heaps and budgets that a heap would get here",
        .details = "It shows server mode, unless a setting says otherwise.\n",
        .examples = "  harrow topology --set HeapCount=8\n"
                    "  HWLOC_SYNTHETIC='package:2 numa:2 core:16 pu:2' harrow topology --json\n",
        .run = topology_command,
    },
    {
        .name = "dotnet",
        .operands = "ARGS...",
        .accepted_options = OPTION_CONFIG | OPTION_SET | OPTION_HELP | OPTION_STOCK | OPTION_PASS_ON,
        .summary = "Run 'dotnet ARGS...' on Harrow",
        .details =
            "The application's runtimeconfig.json chooses the mode, unless Harrow's own settings do. The\n"
            "exit status is dotnet's. It is taken from PATH, or else from DOTNET_ROOT, and must be .NET 8,\n"
            "9 or 10. With --stock it runs on .NET's own collector, even if it has the package Harrow.GC.\n",
        .examples = "  harrow dotnet app.dll\n"
                    "  harrow dotnet --set Server=true --set EventLog=gc.jsonl app.dll --its-own-option\n",
        .run = dotnet_command,
    },
    {
        .name = "stress",
        .operands = "",
        .accepted_options = COMMON_OPTIONS | OPTION_THREADS | OPTION_SEED | OPTION_SECONDS,
        .summary = "Use every feature at random, and check the heap against a model",
        .details = "Budgets are small and some requests for memory fail, unless settings say otherwise.\n"
                   "The run ends at the first failed check, and names the seed and the cause.\n",
        .examples = "  harrow stress --seconds 60 --threads 16\n"
                    "  harrow stress --seed 7 --set Server=true --set HeapHardLimit=96MB --json\n",
        .run = stress_command,
    },
    {
        .name = "ps",
        .operands = "",
        .accepted_options = COMMON_OPTIONS,
        .summary = "List the running processes that can be seen and steered",
        .details =
            "They are those with Control=true and the same ControlDirectory, as under 'harrow dotnet'.\n",
        .examples = "  harrow ps --json\n",
        .run = ps_command,
    },
    {
        .name = "top",
        .operands = "[PID]",
        .max_operands = 1,
        .accepted_options = OPTION_CONFIG | OPTION_SET | OPTION_HELP | OPTION_SECONDS,
        .summary = "Watch the heaps of running processes",
        .details = "It draws the list again each second, with rates, until Ctrl-C or --seconds.\n",
        .examples = "  harrow top\n"
                    "  harrow top 4242 --seconds 10\n",
        .run = top_command,
    },
    {
        .name = "log",
        .operands = "PID",
        .min_operands = 1,
        .max_operands = 1,
        .accepted_options = OPTION_CONFIG | OPTION_SET | OPTION_HELP | OPTION_JSON,
        .summary = "Print the event log of a running process as it grows",
        .details = "It ends with the process, or at Ctrl-C.\n",
        .examples = "  harrow log 4242 > gc.jsonl\n",
        .run = log_command,
    },
    {
        .name = "set",
        .operands = "PID Name=Value...",
        .min_operands = 2,
        .max_operands = SIZE_MAX,
        .accepted_options = COMMON_OPTIONS | OPTION_TIMEOUT,
        .summary = "Change settings of a running process",
        .details = "All are applied or none. An empty value brings back the start-up value.\n",
        .examples = "  harrow set 4242 PauseGoal=5ms Gen0Size=32MB\n"
                    "  harrow set 4242 Gen0Size=\n",
        .run = set_command,
    },
    {
        .name = "collect",
        .operands = "PID",
        .min_operands = 1,
        .max_operands = 1,
        .accepted_options = COMMON_OPTIONS | OPTION_TIMEOUT,
        .summary = "Collect gen2 of a running process",
        .details = "The program is stopped for the whole collection.\n",
        .examples = "  harrow collect 4242\n",
        .run = collect_command,
    },
    {
        .name = "histogram",
        .operands = "PID",
        .min_operands = 1,
        .max_operands = 1,
        .accepted_options = COMMON_OPTIONS | OPTION_TIMEOUT,
        .summary = "Show which types fill the heap of a running C program",
        .details = "It collects gen2 first, so only what is alive is counted.\n",
        .examples = "  harrow histogram 4242 --json\n",
        .run = histogram_command,
    },
    {
        .name = "snapshot",
        .operands = "PID",
        .min_operands = 1,
        .max_operands = 1,
        .accepted_options = COMMON_OPTIONS | OPTION_TIMEOUT | OPTION_OUTPUT,
        .summary = "Save the heap of a running C program for Chrome's DevTools",
        .details = "It collects gen2 first, and the program is stopped while the file is written.\n",
        .examples = "  harrow snapshot 4242 -o leak.heapsnapshot\n",
        .run = snapshot_command,
    },

};

enum { COMMAND_COUNT = sizeof commands / sizeof commands[0] };

enum exit_status command_fail(enum exit_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("harrow: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return status;
}

void command_note(const char *line) {
    fprintf(stderr, "harrow: note: %s\n", line);
}

void command_print_notes(const json_object *notes) {
    for (size_t i = 0; json_object_is_type(notes, json_type_array) && i < json_object_array_length(notes);
         i++) {
        const char *note = json_object_get_string(json_object_array_get_idx(notes, i));
        fputs("harrow: note: ", stderr);
        print_padded(stderr, note ? note : "", 0);
        fputc('\n', stderr);
    }
}

void command_print_json(json_object *result) {
    json_object_object_add(result, "version", json_object_new_string(harrow_version()));
    puts(json_object_to_json_string_ext(result, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(result);
}

static void print_overview(FILE *out) {
    fputs("Usage: harrow COMMAND [OPTION...]\n\n"
          "Measure and configure Harrow, a generational, compacting garbage collector.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-11s%s\n", commands[i].name, commands[i].summary);
    fputs("\n'harrow COMMAND --help' gives options and examples; 'harrow --version' gives the version.\n"
          "Exit status: 0 done, 1 the run failed, 2 bad usage or bad config, 130 interrupted.\n",
          out);
}

static void print_help(const struct command *command) {
    printf("Usage: harrow %s [OPTION...] %s\n\n%s.\n%s\nOptions:\n", command->name, command->operands,
           command->summary, command->details);
    options_print_help(stdout, command->accepted_options);
    if (command->names_workloads) {
        puts("\nWorkloads:");
        for (size_t i = 0; workload_at(i); i++)
            printf("  %-20s%s\n", workload_at(i)->name, workload_at(i)->summary);
    }
    if (command->run == config_command) {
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
        command_fail(status, "%s; try 'harrow %s --help'", error.message, command->name);
    } else if (options.help) {
        print_help(command);
        status = STATUS_DONE;
    } else if (options.operand_count < command->min_operands) {
        command_fail(status, "missing %s; try 'harrow %s --help'", command->operands, command->name);
    } else if (options.operand_count > command->max_operands) {
        command_fail(status, "unexpected argument '%s'; try 'harrow %s --help'",
                     options.operands[command->max_operands], command->name);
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
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(name, commands[i].name) == 0)
            return run_command(&commands[i], argc - 1, argv + 1);

    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        print_overview(stdout);
    else if (strcmp(name, "--version") == 0)
        printf("harrow %s\n", harrow_version());
    else
        return command_fail(STATUS_BAD_USAGE, "unknown command '%s'; try 'harrow --help'", name);
    return STATUS_DONE;
}

int main(int argc, char **argv) {
    enum exit_status status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = command_fail(STATUS_RUN_FAILED, "cannot write the results: %s", strerror(errno));
    return (int)status;
}
