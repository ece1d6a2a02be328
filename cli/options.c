/* The table of options, which drives both parsing and help. Main thread only. */
#include "cli/options.h"

#include "config/value.h"
#include "hosts/native/config.h"
#include "numa/machine.h"
#include "os/messages.h"
#include "tools/report/shards.h"
#include "tools/run/experiment.h"
#include "tools/run/http_probe.h"
#include "tools/run/min_heap.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const struct option_row {
    enum option_flag flag;
    const char *name;
    const char *argument; /* "" if it takes none */
    const char *help;
} rows[] = {
    {OPTION_THREADS, "threads", "N", "threads that allocate (default: the usable processors)"},
    {OPTION_SIZE, "size", "small|std", "size of the workload (default: std)"},
    {OPTION_SCALE, "scale", "N", "multiply the workload's operations and live data"},
    {OPTION_REPEAT, "repeat", "N", "multiply its operations alone"},
    {OPTION_RUNS, "runs", "N", "exactly this many runs of each configuration"},
    {OPTION_EQUAL_BUDGETS, "equal-budgets", "", "give both backends the same fixed budgets in total"},
    {OPTION_PEER, "peer", "NAME=COMMAND", "run a shell command in the same alternation; may be repeated"},
    {OPTION_STOCK, "stock", "", "with .NET's own collector"},
    {OPTION_HTTP, "http", "URL", "the command is a service: load it there with wrk, then stop it"},
    {OPTION_LOAD, "duration", "S", "seconds of load in each run (default: 10)"},
    {OPTION_LOAD, "warm-up", "S", "seconds of load before those, not measured (default: 3)"},
    {OPTION_LOAD, "connections", "N", "open connections, each with one request at a time (default: 16)"},
    {OPTION_MACHINE, "processors", "P", "of the simulated machine, up to 128 (default: 2)"},
    {OPTION_MACHINE, "nodes", "M", "its memory nodes (default: 1)"},
    {OPTION_MACHINE, "quota", "P", "the processors' worth of time that its cgroup reports"},
    {OPTION_MACHINE, "switches", "STYLE", "steady, or to find races: often, narrow or late"},
    {OPTION_MACHINE, "slowness", "X", "all work takes X times as long"},
    {OPTION_MACHINE, "fault-slowness", "X", "page faults do"},
    {OPTION_MACHINE, "descheduled", "TIME", "threads lose their processors for so long, a tenth of the time"},
    {OPTION_MACHINE, "cost", "KIND=NS", "replace a cost, or all with 'nominal'; may be repeated"},
    {OPTION_SEED, "seed", "N", "seed of the random choices (default: from the clock, or 1 if simulated)"},
    {OPTION_OPERATIONS, "operations", "K", "end after so many, of all threads together, not after a time"},
    {OPTION_SECONDS, "seconds", "S",
     "how long to go on (default: 10 for stress, 120 for tune, 600 with --http)"},
    {OPTION_GOAL, "goal", "GOAL", "throughput, pause or memory (default: throughput)"},
    {OPTION_MAX_PAUSE, "max-pause", "TIME", "ceiling on the longest pause, such as 20ms"},
    {OPTION_MAX_MEMORY, "max-memory", "SIZE", "ceiling on peak resident memory, such as 2GB"},
    {OPTION_TIMEOUT, "timeout", "S",
     "a run that takes longer has failed (default: 600; with --http, 60 to answer)"},
    {OPTION_SHARD, "shard", "I/N", "run only part I of N, counting from 1"},
    {OPTION_OUTPUT, "output", "FILE", "the file to write; also -o"},
    {OPTION_CONFIG, "config", "FILE", "read settings from a .json, .config or .xml file"},
    {OPTION_SET, "set", "Name=Value", "override one setting; may be repeated"},
    {OPTION_DOTNET, "dotnet", "", "as a .NET program would get them"},
    {OPTION_PID, "pid", "PID", "of that running process, which has Control=true"},
    {OPTION_JSON, "json", "", "print one JSON object"},
    {OPTION_CSV, "csv", "", "print the rows as CSV"},
    {OPTION_HELP, "help", "", "print this help"},
};

/* getopt returns FIRST_ROW_CODE + the row's index, which no option letter can equal. */
enum { ROW_COUNT = sizeof rows / sizeof rows[0], FIRST_ROW_CODE = 256, OPERAND_CODE = 1 };

enum { MAX_SECONDS = 1000000, MAX_OPERATIONS = 2000000000, DEFAULT_TIMEOUT_S = 600 };
enum { MAX_CONNECTIONS = 10000, DEFAULT_ANSWER_TIMEOUT_S = 60 };

static const struct http_load default_load = {.connections = 16, .warm_up_s = 3, .duration_s = 10};

bool options_parse_count(const char *option, const char *text, unsigned max, unsigned *count,
                         harrow_error *error) {
    char *end = NULL;
    unsigned long number = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || number < 1 || number > max)
        return fail_with(error, "--%s takes a number from 1 to %u, not '%s'", option, max, text);
    *count = (unsigned)number;
    return true;
}

static bool parse_list(const char *option, char *text, unsigned max, size_t max_length,
                       struct count_list *list, harrow_error *error) {
    list->length = 0;
    for (char *item; (item = strsep(&text, max_length > 1 ? "," : ""));) {
        unsigned value = 0;
        if (!options_parse_count(option, item + strspn(item, " "), max, &value, error))
            return false;
        size_t at = 0;
        while (at < list->length && list->values[at] < value)
            at++;
        if (at < list->length && list->values[at] == value)
            continue;
        if (list->length == max_length)
            return fail_with(error, "--%s takes at most %zu values", option, max_length);
        memmove(&list->values[at + 1], &list->values[at], (list->length++ - at) * sizeof value);
        list->values[at] = value;
    }
    return true;
}

static bool parse_seed(const char *text, uint64_t *seed, harrow_error *error) {
    char *end = NULL;
    errno = 0;
    *seed = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno)
        return fail_with(error, "--seed takes a number from 0 to 2^64 - 1, not '%s'", text);
    return true;
}

static bool parse_size(const char *text, enum workload_size *size, harrow_error *error) {
    for (*size = 0; *size < SIZE_COUNT; (*size)++)
        if (strcmp(text, workload_size_name(*size)) == 0)
            return true;
    return fail_with(error, "--size takes small or std, not '%s'", text);
}

static bool parse_goal(const char *text, enum goal *goal, harrow_error *error) {
    for (*goal = 0; *goal < GOAL_COUNT; (*goal)++)
        if (strcasecmp(text, goal_name(*goal)) == 0)
            return true;
    return fail_with(error, "--goal takes throughput, pause or memory, not '%s'", text);
}

static bool parse_shard(char *text, struct options *options, harrow_error *error) {
    const char *part = strsep(&text, "/");
    if (!text)
        return fail_with(error, "--shard takes I/N, such as 1/4, not '%s'", part);
    return options_parse_count("shard", text, MAX_SHARDS, &options->shard_count, error) &&
           options_parse_count("shard", part, options->shard_count, &options->shard, error);
}

static const struct setting_row memory_ceiling = {
    .kind = VALUE_SIZE, .min = MIB, .max = 64 * TIB, .zero_word = "none"};

/* Takes what the setting `like` takes. */
static bool parse_quantity(const char *option, const char *text, const struct setting_row *like,
                           uint64_t *number, harrow_error *error) {
    return value_parse(like, text, number) ||
           fail_with(error, "--%s takes %s, not '%s'", option, value_describe_valid(like).text, text);
}

bool options_parse_duration(const char *option, const char *text, uint64_t *duration_ns,
                            harrow_error *error) {
    return parse_quantity(option, text, setting_row(SETTING_PAUSE_GOAL), duration_ns, error);
}

static bool add_assignment(struct options *options, char *text, harrow_error *error) {
    char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return fail_with(error, "--set takes Name=Value, not '%s'", text);
    *equals = '\0';
    struct assignment assignment = {text, equals + 1};
    if ((options->accepted & OPTION_AXES) && heap_multiple(assignment)) {
        *equals = '='; /* only an axis can be a multiple */
        options->operands[options->operand_count++] = text;
    } else {
        options->assignments[options->assignment_count++] = assignment;
    }
    return true;
}

bool operand_is_setting(const char *operand) {
    return operand[strcspn(operand, ":=")] == '=';
}

/* Reports and tuners write settings as "A=1 B=2". Every command that runs a workload takes those as they are,
 * as axes if it has any, and otherwise as --set. */
static bool add_operand(struct options *options, char *text, harrow_error *error) {
    if ((options->accepted & (OPTION_SIZE | OPTION_AXES)) == OPTION_SIZE && operand_is_setting(text))
        return add_assignment(options, text, error);
    options->operands[options->operand_count++] = text;
    return true;
}

static bool add_peer(struct options *options, char *text, harrow_error *error) {
    const char *name = strsep(&text, "=");
    if (!*name || !text || !*text)
        return fail_with(error, "--peer takes NAME=COMMAND, not '%s'", name);
    for (size_t i = 0; i < options->peer_count; i++)
        if (strcmp(options->peers[i].name, name) == 0)
            return fail_with(error, "two peers are named '%s'", name);
    if (options->peer_count == MAX_LIST_LENGTH)
        return fail_with(error, "there may be at most %d peers", MAX_LIST_LENGTH);
    options->peers[options->peer_count++] = (struct assignment){name, text};
    return true;
}

static bool parse_load(const char *option, const char *text, struct http_load *load, harrow_error *error) {
    if (strcmp(option, "connections") == 0)
        return options_parse_count(option, text, MAX_CONNECTIONS, &load->connections, error);
    if (strcmp(option, "duration") == 0)
        return options_parse_count(option, text, MAX_SECONDS, &load->duration_s, error);
    load->warm_up_s = 0;
    return strcmp(text, "0") == 0 || options_parse_count(option, text, MAX_SECONDS, &load->warm_up_s, NULL) ||
           fail_with(error, "--%s takes a number from 0 to %d, not '%s'", option, MAX_SECONDS, text);
}

static bool apply_option(struct options *options, const struct option_row *row, char *text,
                         harrow_error *error) {
    size_t max_length = options->accepted & OPTION_LISTS ? MAX_LIST_LENGTH : 1;
    options->given |= row->flag;
    switch (row->flag) {
    case OPTION_GOAL:
        return parse_goal(text, &options->goal, error);
    case OPTION_SHARD:
        return parse_shard(text, options, error);
    case OPTION_MAX_PAUSE:
        return options_parse_duration(row->name, text, &options->max_pause_ns, error);
    case OPTION_MAX_MEMORY:
        return parse_quantity(row->name, text, &memory_ceiling, &options->max_memory_bytes, error);
    case OPTION_TIMEOUT:
        return options_parse_count(row->name, text, MAX_SECONDS, &options->timeout_s, error);
    case OPTION_HTTP:
        options->load.url = text;
        if (!(options->given & OPTION_TIMEOUT))
            options->timeout_s = DEFAULT_ANSWER_TIMEOUT_S;
        return http_url_is_valid(text, error);
    case OPTION_LOAD:
        return parse_load(row->name, text, &options->load, error);
    case OPTION_OUTPUT:
        options->output_path = text;
        break;
    case OPTION_PID:
        options->pid = text;
        break;
    case OPTION_CSV:
        options->csv = true;
        break;
    case OPTION_THREADS:
        return parse_list(row->name, text, MAX_WORKLOAD_THREADS, max_length, &options->threads, error);
    case OPTION_SCALE:
        return parse_list(row->name, text, MAX_SCALE, max_length, &options->scales, error);
    case OPTION_REPEAT:
        return options_parse_count(row->name, text, MAX_REPEAT, &options->repeat, error);
    case OPTION_RUNS:
        return options_parse_count(row->name, text, MAX_ROUNDS, &options->runs, error);
    case OPTION_SECONDS:
        return options_parse_count(row->name, text, MAX_SECONDS, &options->seconds, error);
    case OPTION_OPERATIONS:
        return options_parse_count(row->name, text, MAX_OPERATIONS, &options->operations, error);
    case OPTION_MACHINE:
        options->machine[options->machine_count++] = (struct assignment){row->name, text};
        break;
    case OPTION_SEED:
        options->has_seed = true;
        return parse_seed(text, &options->seed, error);
    case OPTION_SIZE:
        return parse_size(text, &options->size, error);
    case OPTION_SET:
        return add_assignment(options, text, error);
    case OPTION_CONFIG:
        if (options->config_path)
            return fail_with(error, "--config may be given only once");
        options->config_path = text;
        break;
    case OPTION_EQUAL_BUDGETS:
        options->equal_budgets = true;
        break;
    case OPTION_JSON:
        options->json = true;
        break;
    case OPTION_HELP:
        options->help = true;
        break;
    case OPTION_PEER:
        return add_peer(options, text, error);
    case OPTION_STOCK:
    case OPTION_DOTNET:
    case OPTION_PASS_ON:
    case OPTION_AXES:
    case OPTION_LISTS:
    case OPTION_COMMAND:
        break;
    }
    return true;
}

static bool apply_argument(struct options *options, int code, char **argv, harrow_error *error) {
    if (code >= FIRST_ROW_CODE)
        return apply_option(options, &rows[code - FIRST_ROW_CODE], optarg, error);
    if (code == OPERAND_CODE)
        return add_operand(options, optarg, error);
    if (code == 'h')
        options->help = true;
    else if (code == 'o')
        options->output_path = optarg;
    else if (code == ':' && optopt == 'o')
        return fail_with(error, "-o needs a value");
    else if (optopt >= FIRST_ROW_CODE)
        return fail_with(error, "--%s %s", rows[optopt - FIRST_ROW_CODE].name,
                         code == ':' ? "needs a value" : "takes no value");
    else if (optopt)
        return fail_with(error, "unknown option '-%c'", optopt);
    else
        return fail_with(error, "unknown option '%s'", argv[optind - 1]);
    return true;
}

/* Where the words begin that are not for us. Options must be spelt out, as the rest has options of its own.
 */
static int count_leading_options(const struct option *known, int argc, char **argv) {
    int at = 1;
    for (const struct option *option = known; at < argc && option->name;) {
        size_t length = strlen(option->name);
        const char *name = strncmp(argv[at], "--", 2) == 0 ? argv[at] + 2 : "";
        if (strncmp(name, option->name, length) != 0 || (name[length] && name[length] != '=')) {
            option++;
            continue;
        }
        at += option->has_arg && !name[length] && at + 1 < argc ? 2 : 1;
        option = known;
    }
    return at;
}

bool options_parse(struct options *options, unsigned accepted, int argc, char **argv, harrow_error *error) {
    *options = (struct options){
        .assignments = calloc((size_t)argc, sizeof *options->assignments),
        .machine = calloc((size_t)argc, sizeof *options->machine),
        .operands = calloc((size_t)argc, sizeof *options->operands),
        .accepted = accepted,
        .scales = {{1}, 1},
        .repeat = 1,
        .timeout_s = DEFAULT_TIMEOUT_S,
        .load = default_load,
        .shard = 1,
        .shard_count = 1,
    };
    if (!options->assignments || !options->machine || !options->operands)
        return fail_with(error, "out of memory");

    struct option known[ROW_COUNT + 1] = {0};
    size_t known_count = 0;
    for (int i = 0; i < ROW_COUNT; i++)
        if (accepted & rows[i].flag)
            known[known_count++] = (struct option){
                rows[i].name, *rows[i].argument ? required_argument : no_argument, NULL, FIRST_ROW_CODE + i};

    if (accepted & OPTION_PASS_ON) {
        argc = count_leading_options(known, argc, argv);
        options->command = argv + argc;
    }
    optind = 0;
    for (int code;
         (code = getopt_long(argc, argv, accepted & OPTION_OUTPUT ? "-:ho:" : "-:h", known, NULL)) != -1;)
        if (!apply_argument(options, code, argv, error))
            return false;
    if ((accepted & OPTION_COMMAND) && strcmp(argv[optind - 1], "--") == 0) {
        options->command = argv + optind;
        if (optind == argc)
            return fail_with(error, "a command must follow --");
    }
    while (optind < argc && !options->command)
        if (!add_operand(options, argv[optind++], error))
            return false;
    if ((options->given & OPTION_LOAD) && !options->load.url)
        return fail_with(error, "--duration, --warm-up and --connections need --http");
    if (options->seconds && options->operations)
        return fail_with(error, "give either --seconds or --operations, not both");
    return !(options->json && options->csv) || fail_with(error, "give either --json or --csv, not both");
}

void options_release(struct options *options) {
    free(options->assignments);
    free(options->machine);
    free(options->operands);
}

void options_print_help(FILE *out, unsigned accepted) {
    enum { LABEL_WIDTH = 18 };
    for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++)
        if (accepted & row->flag)
            fprintf(out, "  --%s %-*s%s\n", row->name, LABEL_WIDTH - (int)strlen(row->name), row->argument,
                    row->help);
}

harrow_config *options_new_config(const struct options *options, harrow_error *error) {
    harrow_config *config = harrow_config_new();
    if (!config) {
        fail_with(error, "out of memory");
        return NULL;
    }
    bool is_valid = !options->config_path || harrow_config_read_file(config, options->config_path, error);
    for (size_t i = 0; is_valid && i < options->assignment_count; i++)
        is_valid = native_config_set_option(config, options->assignments[i].name,
                                            options->assignments[i].value, error);
    if (is_valid)
        return config;
    harrow_config_free(config);
    return NULL;
}

unsigned options_threads(const struct options *options) {
    if (options->threads.length)
        return options->threads.values[0];
    struct machine machine;
    if (!machine_discover(&machine, MACHINE_WHOLE))
        return 1; /* creating a heap fails in the same way, and says why */
    unsigned usable = machine.processor_count;
    if (machine.quota_processors && machine.quota_processors < usable)
        usable = machine.quota_processors;
    machine_release(&machine);
    return usable < MAX_WORKLOAD_THREADS ? usable : MAX_WORKLOAD_THREADS;
}

struct environment options_environment(const struct options *options) {
    struct environment environment = environment_inherit();
    environment_add_settings(&environment, options->config_path, options->assignments,
                             options->assignment_count);
    return environment;
}
