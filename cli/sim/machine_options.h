/* Reads the options that describe the simulated machine. No state. */
#ifndef CLI_SIM_MACHINE_OPTIONS_H
#define CLI_SIM_MACHINE_OPTIONS_H

#include "cli/options.h"
#include "os/sim/simulation.h"

/* Changes what the options name, and leaves the rest. */
bool machine_options_read(const struct options *options, struct simulation_spec *spec, harrow_error *error);

const char *switch_style_name(enum switch_style style);

#endif
