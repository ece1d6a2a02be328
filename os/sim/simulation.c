/* Starts the machine, and keeps its one stream of random numbers and its digest. See simulation.h. */
#include "os/sim/state.h"

struct simulation simulation;

static uint64_t scramble(uint64_t word) {
    word = hash_word(word ^ word >> 31);
    word = hash_word(word ^ word >> 29);
    return word ^ word >> 32;
}

uint64_t random_up_to(uint64_t most) {
    simulation.random_state += hash_word(1);
    return scramble(simulation.random_state) % (most + 1);
}

void simulation_digest(uint64_t figure) {
    simulation.figures.digest = scramble(simulation.figures.digest + figure + 1);
}

void simulation_start(const struct simulation_spec *spec) {
    CHECK(spec->node_count >= 1 && spec->node_count <= spec->processor_count &&
          spec->processor_count <= MOST_SIMULATED_PROCESSORS);
    CHECK(simulation.threads == simulation.current && !simulation.current->next);
    simulation = (struct simulation){*spec, .run = simulation.run + 1, .random_state = scramble(spec->seed),
                                     .current = simulation.current};
    simulation_has_switches = spec->switches != SWITCH_STEADY;
    simulation_change_costs(spec);
    for (unsigned processor = 0; processor < spec->processor_count; processor++)
        simulation.processor_nodes[processor] =
            (uint8_t)(((processor + 1) * spec->node_count - 1) / spec->processor_count);
    memory_start();
    lines_start();
    threads_start();
    scheduler_start(simulation.current);
}

const struct simulation_spec *simulation_spec(void) {
    return &simulation.spec;
}

const struct simulation_figures *simulation_figures(void) {
    return &simulation.figures;
}

unsigned simulation_hops(unsigned from_node, unsigned to_node) {
    unsigned hops = from_node > to_node ? from_node - to_node : to_node - from_node;
    return (unsigned)smaller(hops, simulation.spec.node_count - hops);
}

void simulation_note_pause(bool has_begun) {
    simulation.is_in_pause = has_begun;
    simulation.progress_ps = simulation.current->time_ps;
}
