/* The `harrow-sim` program: `harrow bench` and `harrow stress` on the simulated machine. Main thread only. */
#include "bench/measurement.h"
#include "cli/commands.h"
#include "cli/sim/machine_options.h"
#include "os/clock.h"
#include "os/lock.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_PROCESSORS = 2, DEFAULT_SEED = 1, DEFAULT_OPERATIONS = 50000 };

/* Longer than any workload goes without allocating, at nominal costs. */
static const uint64_t patience_ns = 10 * (uint64_t)NS_PER_S;

/* ---- Replay ---- */

/* The command line alone decides a run, so it is also what replays one. */
static char replay_line[8192];

static void append_word(FILE *line, const char *word) {
    bool is_plain = *word && !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                                "0123456789-_=+.,:/%")];
    fputs(is_plain ? " " : " '", line);
    for (; *word; word++)
        *word == '\'' ? fputs("'\\''", line) : fputc(*word, line);
    fputs(is_plain ? "" : "'", line);
}

/* Before main, because parsing cuts the arguments up. Settings can come from the environment too. */
__attribute__((constructor)) static void remember_command(int count, char **words, char **variables) {
    FILE *line = fmemopen(replay_line, sizeof replay_line - 1, "w");
    if (!line)
        return;
    fputs("harrow-sim: replay it with:", line);
    for (const char *lead = " env"; *variables; variables++) {
        if (strncmp(*variables, "HARROW_", strlen("HARROW_")) == 0) {
            fputs(lead, line), lead = "";
            append_word(line, *variables);
        }
    }
    for (int i = 0; i < count; i++)
        append_word(line, words[i]);
    fputc('\n', line);
    fclose(line);
}

static void print_replay(void) {
    (void)!write(STDERR_FILENO, replay_line, strlen(replay_line));
}

static void print_replay_and_die(int signal_number) {
    print_replay();
    raise(signal_number);
}

/* On a stack of its own, since the thread's may be what has overflowed. */
static void print_replay_at_death(void) {
    static char stack[64 << 10];
    static const int deaths[] = {SIGABRT, SIGSEGV, SIGBUS};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = print_replay_and_die, .sa_flags = SA_RESETHAND | SA_ONSTACK};
    for (size_t i = 0; i < sizeof deaths / sizeof *deaths; i++)
        sigaction(deaths[i], &action, NULL);
}

/* ---- Results ---- */

static json_object *work_to_json(const uint64_t *counts, const double *costs_ns) {
    json_object *object = json_object_new_object();
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        json_object_object_add(object, work_kind_name(kind),
                               counts ? json_object_new_uint64(counts[kind]) : json_number(costs_ns[kind]));
    return object;
}

static void add_simulation(json_object *result) {
    const struct simulation_spec *spec = simulation_spec();
    const struct simulation_figures *figures = simulation_figures();
    char digest[sizeof "0123456789abcdef"];
    snprintf(digest, sizeof digest, "%016" PRIx64, figures->digest);
    json_object_object_add(result, "simulated", json_object_new_boolean(true));
    json_object_object_add(result, "processors", json_object_new_uint64(spec->processor_count));
    json_object_object_add(result, "nodes", json_object_new_uint64(spec->node_count));
    json_object_object_add(result, "seed", json_object_new_uint64(spec->seed));
    json_object_object_add(result, "switches", json_object_new_string(switch_style_name(spec->switches)));
    json_object_object_add(result, "schedule_digest", json_object_new_string(digest));
    json_object_object_add(result, "lock_wait_ms", json_number((double)lock_waits_ns() / NS_PER_MS));
    json_object_object_add(result, "shared_line_writes", json_object_new_uint64(figures->shared_writes));
    json_object_object_add(result, "line_queue_ms", json_number((double)figures->line_queue_ns / NS_PER_MS));
    json_object_object_add(result, "remote_bytes", json_object_new_uint64(figures->remote_bytes));
    json_object_object_add(result, "work_outside_pauses", work_to_json(figures->work_counts[false], NULL));
    json_object_object_add(result, "work_in_pauses", work_to_json(figures->work_counts[true], NULL));
    json_object_object_add(result, "costs_ns", work_to_json(NULL, spec->costs_ns));
}

static void print_simulation(void) {
    const struct simulation_spec *spec = simulation_spec();
    printf("  simulated     all of this, on %u processor%s and %u node%s, with seed %" PRIu64
           " and %s switches\n",
           spec->processor_count, spec->processor_count == 1 ? "" : "s", spec->node_count,
           spec->node_count == 1 ? "" : "s", spec->seed, switch_style_name(spec->switches));
    printf("  lock waits    %.3f ms, summed over threads\n", (double)lock_waits_ns() / NS_PER_MS);
    printf("  sharing       %" PRIu64 " writes to shared cache lines, and %" PRIu64 " MiB from other nodes\n",
           simulation_figures()->shared_writes, simulation_figures()->remote_bytes >> 20);
    printf("  schedule      %016" PRIx64 "\n", simulation_figures()->digest);
}

/* ---- Commands ---- */

static enum exit_status simulate(enum exit_status (*command)(const struct options *), struct options options,
                                 bool seeks_races) {
    options.seed = options.has_seed ? options.seed : DEFAULT_SEED;
    options.has_seed = true;
    struct simulation_spec spec = simulation_usual_spec(DEFAULT_PROCESSORS, options.seed);
    spec.switches = seeks_races ? (enum switch_style)(options.seed % SWITCH_STYLE_COUNT) : SWITCH_STEADY;
    spec.patience_ns = patience_ns;
    harrow_error error;
    if (!machine_options_read(&options, &spec, &error))
        return command_fail(STATUS_BAD_USAGE, "%s", error.message);

    print_replay_at_death();
    simulation_start(&spec);
    enum exit_status status = command(&options);
    if (status == STATUS_DONE && !options.json)
        print_simulation();
    if (status == STATUS_RUN_FAILED)
        print_replay();
    return status;
}

static enum exit_status simulate_bench(const struct options *options) {
    return simulate(bench_command, *options, false);
}

static enum exit_status simulate_stress(const struct options *given) {
    struct options options = *given;
    options.operations = options.operations || options.seconds ? options.operations : DEFAULT_OPERATIONS;
    return simulate(stress_command, options, true);
}

static const struct command commands[] = {
    {
        .name = "bench",
        .operands = "WORKLOAD [Name=Value...]",
        .min_operands = 1,
        .max_operands = 1,
        .accepted_options = WORKLOAD_OPTIONS | OPTION_MACHINE | OPTION_SEED,
        .names_workloads = true,
        .summary = "Run one workload, and print what the collector did in simulated time",
        .details = "The same command always gives the same figures. Switches are steady by default.\n",
        .examples = "  harrow-sim bench cache --processors 64 --nodes 4 --set Server=true\n"
                    "  harrow-sim bench trees --slowness 4 --descheduled 10ms --seed 7 --json\n",
        .run = simulate_bench,
    },
    {
        .name = "stress",
        .operands = "",
        .accepted_options = COMMON_OPTIONS | OPTION_THREADS | OPTION_MACHINE | OPTION_SEED | OPTION_SECONDS |
                            OPTION_OPERATIONS,
        .summary = "Use every feature at random, in an order that the seed fixes",
        .details = "It runs 50,000 operations by default, and the seed also chooses the style of switches.\n"
                   "A failure prints the command that replays it.\n",
        .examples = "  harrow-sim stress --processors 8 --seed 3 --set Server=true --set Verify=true\n",
        .run = simulate_stress,
    },
};

const struct program program = {
    .name = "harrow-sim",
    .summary = "Run Harrow on a simulated machine, where every run replays",
    .commands = commands,
    .command_count = sizeof commands / sizeof *commands,
    .add_to_result = add_simulation,
};
