/* See machine_options.h. */
#include "cli/sim/machine_options.h"

#include "os/messages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const double least_factor = 0.01, most_factor = 1000, most_cost_ns = 1e9;

/* Of any cost over its nominal one, with the factors. Past that, one count could wrap a clock. */
static const double most_dearness = 1e5;

const char *switch_style_name(enum switch_style style) {
#define NAME(style, text) text,
    static const char *const names[] = {SWITCH_STYLES(NAME)};
    return names[style];
}

static bool read_number(const char *option, const char *text, double least, double most, double *number,
                        harrow_error *error) {
    char *end = NULL;
    *number = strtod(text, &end);
    return (end != text && !*end && *number >= least && *number <= most) ||
           fail_with(error, "--%s takes a number from %g to %g, not '%s'", option, least, most, text);
}

static bool read_switches(const char *text, enum switch_style *style, harrow_error *error) {
    for (*style = 0; *style < SWITCH_STYLE_COUNT; ++*style)
        if (strcasecmp(text, switch_style_name(*style)) == 0)
            return true;
    return fail_with(error, "--switches takes steady, often, narrow or late, not '%s'", text);
}

static bool read_cost(const char *text, double *costs_ns, harrow_error *error) {
    size_t length = strcspn(text, "=");
    for (enum work_kind kind = 0; text[length] && kind < WORK_KIND_COUNT; kind++)
        if (strlen(work_kind_name(kind)) == length && strncasecmp(text, work_kind_name(kind), length) == 0)
            return read_number("cost", text + length + 1, 0, most_cost_ns, &costs_ns[kind], error);
    return fail_with(
        error, "--cost takes nominal or KIND=NS, with a kind from \"costs_ns\" in --json, not '%s'", text);
}

struct factors {
    double all, faults;
};

static bool read_one(struct assignment option, struct simulation_spec *spec, struct factors *factors,
                     harrow_error *error) {
    const char *name = option.name, *text = option.value;
    if (strcmp(name, "processors") == 0)
        return options_parse_count(name, text, MOST_SIMULATED_PROCESSORS, &spec->processor_count, error);
    if (strcmp(name, "nodes") == 0)
        return options_parse_count(name, text, MOST_SIMULATED_PROCESSORS, &spec->node_count, error);
    if (strcmp(name, "quota") == 0)
        return options_parse_count(name, text, MOST_SIMULATED_PROCESSORS, &spec->quota_processors, error);
    if (strcmp(name, "switches") == 0)
        return read_switches(text, &spec->switches, error);
    if (strcmp(name, "slowness") == 0)
        return read_number(name, text, least_factor, most_factor, &factors->all, error);
    if (strcmp(name, "fault-slowness") == 0)
        return read_number(name, text, least_factor, most_factor, &factors->faults, error);
    if (strcmp(name, "descheduled") == 0)
        return options_parse_duration(name, text, &spec->descheduled_ns, error);
    if (strcasecmp(text, "nominal") != 0)
        return read_cost(text, spec->costs_ns, error);
    simulation_use_nominal_costs(spec);
    return true;
}

static double greatest_dearness(const struct simulation_spec *spec) {
    struct simulation_spec nominal;
    simulation_use_nominal_costs(&nominal);
    double greatest = 1;
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        greatest = fmax(greatest, spec->costs_ns[kind] / nominal.costs_ns[kind]);
    return greatest;
}

bool machine_options_read(const struct options *options, struct simulation_spec *spec, harrow_error *error) {
    struct factors factors = {1, 1};
    for (size_t i = 0; i < options->machine_count; i++)
        if (!read_one(options->machine[i], spec, &factors, error))
            return false;
    simulation_slow_down(spec, factors.all);
    simulation_slow_faults_down(spec, factors.faults);
    double dearness = greatest_dearness(spec);
    if (dearness > most_dearness)
        return fail_with(error,
                         "these options make some work %.0f times as dear as is nominal; the most is %.0f",
                         dearness, most_dearness);
    spec->patience_ns = (uint64_t)((double)spec->patience_ns * dearness) + 100 * spec->descheduled_ns;
    return spec->node_count <= spec->processor_count ||
           fail_with(error, "--nodes may not be more than the %u processors", spec->processor_count);
}
