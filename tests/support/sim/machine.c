/* machine.h for a _sim_test. Each test starts afresh, so it takes the same course whatever ran before it.
 * SIMULATION_SEED and SIMULATION_SLOWNESS in the environment show whether it rests on an accident. */
#include "tests/support/machine.h"

#include "os/clock.h"
#include "os/sim/simulation.h"

#include <stdlib.h>

const char *machine_prepare(unsigned node_count, unsigned processors_per_node) {
    const char *seed = getenv("SIMULATION_SEED"), *slowness = getenv("SIMULATION_SLOWNESS");
    struct simulation_spec spec =
        simulation_usual_spec(node_count * processors_per_node, seed ? strtoull(seed, NULL, 10) : 1);
    spec.node_count = node_count;
    spec.patience_ns = 120 * (uint64_t)NS_PER_S;
    simulation_use_nominal_costs(&spec);
    simulation_slow_down(&spec, slowness ? strtod(slowness, NULL) : 1);
    simulation_start(&spec);
    return NULL;
}
