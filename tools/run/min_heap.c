/* See min_heap.h. */
#include "tools/run/min_heap.h"

#include "config/value.h"
#include "tools/run/process.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static const double precision = 1.02, most_multiple = 1000;

/* A run that is this much slower than one with no limit is taken not to finish. */
static const double most_slowdown = 50, least_patience_s = 10;

/* Whether a run finishes varies a little, so the answer must hold this often. */
enum { CONFIRMATIONS = 2, MOST_DOUBLINGS = 6, MOST_RAISES = 35 };

static bool run_under(const struct fresh_run_setup *setup, const struct job *job, double limit_bytes,
                      struct measurement *run, harrow_error *error) {
    char text[32];
    (void)snprintf(text, sizeof text, "%.0f", limit_bytes);
    struct configuration configuration = {text, .assignments = &(struct assignment){"HeapHardLimit", text},
                                          1};
    return fresh_run_measure(setup, job, &configuration, run, error);
}

static bool finishes(const struct fresh_run_setup *setup, const struct job *job, double limit_bytes,
                     unsigned times) {
    struct measurement run;
    harrow_error ignored;
    while (times && !process_was_interrupted() && run_under(setup, job, limit_bytes, &run, &ignored))
        times--;
    return !times;
}

static double bisect(const struct fresh_run_setup *setup, const struct job *job, double enough_bytes) {
    for (double short_bytes = HEAP_MIN_BYTES; enough_bytes > short_bytes * precision;) {
        double bytes = ceil(sqrt(short_bytes * enough_bytes));
        *(finishes(setup, job, bytes, 1) ? &enough_bytes : &short_bytes) = bytes;
    }
    return enough_bytes;
}

bool min_heap_find(const struct fresh_run_setup *setup, struct job *job, harrow_error *error) {
    struct measurement run;
    harrow_error cause;
    if (!run_under(setup, job, 0, &run, &cause))
        return fail_with(error, "%.60s fails with no limit: %s", job->name, cause.message);
    if (run.overridden >> SETTING_HEAP_HARD_LIMIT & 1)
        return fail_with(error, "%.60s sets HeapHardLimit itself", job->name);
    struct fresh_run_setup limited = *setup;
    limited.timeout_s = fmin(setup->timeout_s, least_patience_s + most_slowdown * run.metrics[METRIC_WALL_S]);
    double bytes = HEAP_MIN_BYTES;
    if (!finishes(&limited, job, bytes, 1)) {
        bytes = ceil(fmax(1.25 * run.metrics[METRIC_PEAK_COMMITTED_MIB] * MIB, 2 * bytes));
        for (unsigned doublings = 0; !finishes(&limited, job, bytes, 1); doublings++) {
            if (doublings == MOST_DOUBLINGS)
                return fail_with(error, "%.60s finishes under no limit of up to %.0f MiB", job->name,
                                 bytes / MIB);
            bytes *= 2;
        }
        bytes = bisect(&limited, job, bytes);
    }
    for (unsigned raises = 0; !finishes(&limited, job, bytes, CONFIRMATIONS); raises++) {
        if (raises == MOST_RAISES)
            return fail_with(error, "%.60s does not finish reliably, even in %.0f MiB", job->name,
                             bytes / MIB);
        bytes = ceil(bytes * precision);
    }
    job->min_heap_bytes = (size_t)bytes;
    return true;
}

static bool is_limit(struct assignment assignment, enum setting_id *id) {
    return setting_find(assignment.name, id) &&
           (*id == SETTING_HEAP_HARD_LIMIT || *id == SETTING_HEAP_SOFT_LIMIT);
}

double heap_multiple(struct assignment assignment) {
    enum setting_id id;
    char *end, unit[3] = "";
    double multiple = strtod(assignment.value, &end);
    (void)sscanf(end, " %2s", unit);
    return is_limit(assignment, &id) && strcasecmp(unit, "x") == 0 && multiple > 0 &&
                   multiple <= most_multiple
               ? multiple
               : 0;
}

size_t heap_multiple_bytes(struct assignment assignment, const struct job *job) {
    return (size_t)ceil(heap_multiple(assignment) * (double)job->min_heap_bytes);
}

size_t configuration_limit_bytes(const struct configuration *configuration, const struct job *job) {
    uint64_t limit_bytes = 0;
    for (size_t i = 0; i < configuration->assignment_count; i++) {
        struct assignment assignment = configuration->assignments[i];
        enum setting_id id;
        if (is_limit(assignment, &id) && (!limit_bytes || id == SETTING_HEAP_HARD_LIMIT) &&
            !value_parse(setting_row(id), assignment.value, &limit_bytes))
            limit_bytes = heap_multiple_bytes(assignment, job);
    }
    return limit_bytes;
}
