/* Spells a run as a `harrow bench --json` command, runs it and reads its result. One thread may enter. */
#include "tools/run/fresh_run.h"

#include "os/messages.h"
#include "tools/run/command_run.h"
#include "tools/run/min_heap.h"
#include "tools/run/process.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_WORDS_BESIDES_SETTINGS = 9 };

struct command_line {
    char **words; /* ends with NULL */
    size_t count;
    bool out_of_memory;
};

__attribute__((format(printf, 2, 3))) static void add_word(struct command_line *line, const char *format,
                                                           ...) {
    va_list arguments;
    va_start(arguments, format);
    char *word = NULL;
    if (vasprintf(&word, format, arguments) < 0)
        line->out_of_memory = true;
    else
        line->words[line->count++] = word;
    va_end(arguments);
}

static void add_settings(struct command_line *line, const struct assignment *assignments, size_t count) {
    for (size_t i = 0; i < count; i++)
        add_word(line, "--set=%s=%s", assignments[i].name, assignments[i].value);
}

static bool spell_command(struct command_line *line, const struct fresh_run_setup *setup,
                          const struct job *job, const struct configuration *configuration) {
    size_t max_words = MAX_WORDS_BESIDES_SETTINGS + setup->assignment_count + configuration->assignment_count;
    *line = (struct command_line){.words = calloc(max_words + 1, sizeof *line->words)};
    if (!line->words)
        return false;
    add_word(line, "/proc/self/exe");
    add_word(line, "bench");
    add_word(line, "%s", job->name);
    add_word(line, "--json");
    add_word(line, "--size=%s", workload_size_name(job->size));
    add_word(line, "--threads=%u", job->threads);
    add_word(line, "--scale=%u", job->scale);
    add_word(line, "--repeat=%u", job->repeat);
    if (setup->config_path)
        add_word(line, "--config=%s", setup->config_path);
    add_settings(line, setup->assignments, setup->assignment_count);
    add_settings(line, configuration->assignments, configuration->assignment_count);
    return !line->out_of_memory;
}

static bool measure_workload(const struct fresh_run_setup *setup, const struct job *job,
                             const struct configuration *configuration, struct measurement *measurement,
                             harrow_error *error) {
    struct command_line line;
    struct process_output output;
    struct process_usage usage;
    bool measured =
        spell_command(&line, setup, job, configuration)
            ? process_run(&(struct launch){line.words, environ, setup->timeout_s}, &output, &usage, error) &&
                  measurement_parse(measurement, output.text, error)
            : fail_with(error, "out of memory for a command line");
    for (size_t i = 0; i < line.count; i++)
        free(line.words[i]);
    free(line.words);
    return measured;
}

bool fresh_run_measure(const struct fresh_run_setup *setup, const struct job *job,
                       const struct configuration *configuration, struct measurement *measurement,
                       harrow_error *error) {
    struct assignment assignments[MAX_ASSIGNMENTS] = {0};
    char sizes[MAX_ASSIGNMENTS][24];
    assert(configuration->assignment_count <= MAX_ASSIGNMENTS);
    for (size_t i = 0; i < configuration->assignment_count; i++) {
        assignments[i] = configuration->assignments[i];
        (void)snprintf(sizes[i], sizeof sizes[i], "%zu", heap_multiple_bytes(assignments[i], job));
        assignments[i].value = heap_multiple(assignments[i]) ? sizes[i] : assignments[i].value;
    }
    struct configuration in_bytes = *configuration;
    in_bytes.assignments = assignments;
    return configuration->peer || job->command
               ? command_run_measure(setup, job, &in_bytes, measurement, error)
               : measure_workload(setup, job, &in_bytes, measurement, error);
}
