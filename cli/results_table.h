/* An experiment's results as a table on standard output. Main thread only. */
#ifndef CLI_RESULTS_TABLE_H
#define CLI_RESULTS_TABLE_H

#include "tools/run/experiment.h"

void results_print_table(const struct experiment *experiment);

/* For jobs that differ in threads or scale. */
void results_print_scaling(const struct experiment *experiment);

#endif
