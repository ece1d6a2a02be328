/* Turns counted work into time. See simulation.h. */
#include "os/sim/state.h"

#define NAME(kind, text, cost) text,
static const char *const names[WORK_KIND_COUNT] = {WORK_KINDS(NAME)};

static uint64_t costs_ps[WORK_KIND_COUNT];

const char *work_kind_name(enum work_kind kind) {
    return names[kind];
}

struct simulation_spec simulation_usual_spec(unsigned processor_count, uint64_t seed) {
    return (struct simulation_spec){processor_count, 1, .seed = seed,
                                    .costs_ns = {
#include "os/sim/costs.inc"
                                    }};
}

void simulation_use_nominal_costs(struct simulation_spec *spec) {
#define SET_COST(kind, text, cost) spec->costs_ns[kind] = (cost);
    WORK_KINDS(SET_COST)
}

void simulation_slow_down(struct simulation_spec *spec, double factor) {
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++)
        spec->costs_ns[kind] *= factor;
}

void simulation_slow_faults_down(struct simulation_spec *spec, double factor) {
    spec->costs_ns[WORK_PAGE_FAULT] *= factor;
    spec->costs_ns[WORK_HUGE_FAULT] *= factor;
}

void simulation_change_costs(const struct simulation_spec *spec) {
    for (enum work_kind kind = 0; kind < WORK_KIND_COUNT; kind++) {
        simulation.spec.costs_ns[kind] = spec->costs_ns[kind];
        costs_ps[kind] = (uint64_t)(spec->costs_ns[kind] * PS_PER_NS);
    }
}

void simulation_count(enum work_kind kind, size_t count) {
    simulation.figures.work_counts[simulation.is_in_pause][kind] += count;
    if (kind == WORK_NEW_BYTE || kind == WORK_LARGE_BYTE)
        simulation.progress_ps = simulation.current->time_ps;
    spend(count * costs_ps[kind]);
}
