/* The machine that a fixture's heap gets. In a _sim_test it is a simulated one, which tests/support/sim sets
 * up. Otherwise it is this one, described to hwloc as another. */
#ifndef TESTS_SUPPORT_MACHINE_H
#define TESTS_SUPPORT_MACHINE_H

/* Before the test makes any heap. Returns the text for HWLOC_SYNTHETIC, or NULL. */
const char *machine_prepare(unsigned node_count, unsigned processors_per_node);

#endif
