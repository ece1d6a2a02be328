/* The `harrow` program: its table of subcommands. */
#include "cli/commands.h"

enum {
    EXPERIMENT_OPTIONS = WORKLOAD_OPTIONS | OPTION_TIMEOUT | OPTION_COMMAND,
    SERVICE_OPTIONS = OPTION_HTTP | OPTION_LOAD
};

static const struct command commands[] = {
    {
        .name = "bench",
        .operands = "WORKLOAD [Name=Value...]",
        .min_operands = 1,
        .max_operands = 1,
        .accepted_options = WORKLOAD_OPTIONS,
        .names_workloads = true,
        .summary = "Run one workload and print what the collector did",
        .details = "Name=Value is short for --set Name=Value. The run fails if it runs out of memory or its\n"
                   "checksum is not the known one.\n",
        .examples = "  harrow bench cache --threads 1\n"
                    "  harrow bench trees Server=true Gen0Size=64MB --json\n",
        .run = bench_command,
    },
    {
        .name = "compare",
        .operands = "[Name=a,b,c...] [WORKLOAD...] [-- COMMAND...]",
        .max_operands = SIZE_MAX,
        .accepted_options = EXPERIMENT_OPTIONS | OPTION_LISTS | OPTION_CSV | OPTION_RUNS |
                            OPTION_EQUAL_BUDGETS | OPTION_AXES | OPTION_PEER | OPTION_STOCK | SERVICE_OPTIONS,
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
            "every side at each value; a heap limit may be a multiple of the least heap, as in 2x.\n\n"
            "With --http the command is a service, which runs as workstation and as server, or in the mode\n"
            "that Server sets. With --stock too, each is judged against .NET's collector in the same mode.\n",
        .examples = "  harrow compare\n"
                    "  harrow compare cache trees --runs 9 --json\n"
                    "  harrow compare --stock -- harrow dotnet app.dll\n"
                    "  harrow compare --stock --http http://127.0.0.1:5000/ -- harrow dotnet app.dll\n"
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
                            OPTION_PEER | OPTION_STOCK | SERVICE_OPTIONS,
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
                            OPTION_SECONDS | OPTION_OUTPUT | SERVICE_OPTIONS,
        .names_workloads = true,
        .summary = "Search for better settings, and write them as a config file",
        .details =
            "It starts from --config, --set and the environment, and confirms its winner against them in\n"
            "fresh runs. If nothing is clearly better, the file gets the starting settings. Its name must\n"
            "end in .json, .config or .xml; one that is already there becomes FILE~. Variables that only\n"
            "observe or check a program, such as HARROW_EventLog and HARROW_Verify, are left out of it.\n",
        .examples = "  harrow tune --goal throughput -o fast.json -- ./my-program input.txt\n"
                    "  harrow tune --goal memory --max-pause 20ms -o app.config -- harrow dotnet app.dll\n"
                    "  harrow tune --http http://127.0.0.1:5000/ -o fast.json -- harrow dotnet app.dll\n"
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
            "A FILE is an event log, or the --json output of bench, compare, sweep or tune, or the results\n"
            "of bench/scaling. The shards of a sweep are merged. -o writes one HTML page that needs no\n"
            "network; without it a summary is printed. --json and --csv print the rows of all files\n"
            "together. --pid reports on the last 1,024 collections of a running process.\n",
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
        .names_settings = true,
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
        .accepted_options =
            COMMON_OPTIONS | OPTION_THREADS | OPTION_SEED | OPTION_SECONDS | OPTION_OPERATIONS,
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
        .summary = "Show which types fill the heap of a running process",
        .details = "It collects gen2 first, so only what is alive is counted.\n"
                   "Outside bytes are memory that the objects own outside the heap.\n",
        .examples = "  harrow histogram 4242 --json\n",
        .run = histogram_command,
    },
    {
        .name = "snapshot",
        .operands = "PID",
        .min_operands = 1,
        .max_operands = 1,
        .accepted_options = COMMON_OPTIONS | OPTION_TIMEOUT | OPTION_OUTPUT,
        .summary = "Save the heap of a running process, for 'harrow why' or Chrome's DevTools",
        .details = "It collects gen2 first, and the program is stopped while the file is written.\n",
        .examples = "  harrow snapshot 4242 -o leak.heapsnapshot\n",
        .run = snapshot_command,
    },
    {
        .name = "why",
        .operands = "FILE|PID [TYPE]",
        .min_operands = 1,
        .max_operands = 2,
        .accepted_options = COMMON_OPTIONS | OPTION_TIMEOUT,
        .summary = "Show what fills a heap, and which root keeps it alive",
        .details =
            "FILE is a heap snapshot. Of a running process it takes one first. It prints the largest\n"
            "types, and the path from a root by which most bytes of one type are held. That type is the\n"
            "largest, or TYPE: a full name, or a part of one that no other type has.\n",
        .examples = "  harrow why oom-4242.heapsnapshot\n"
                    "  harrow why 4242 Shop.Order --json\n",
        .run = why_command,
    },
};

const struct program program = {
    .name = "harrow",
    .summary = "Measure and configure Harrow, a generational, compacting garbage collector",
    .commands = commands,
    .command_count = sizeof commands / sizeof *commands,
};
