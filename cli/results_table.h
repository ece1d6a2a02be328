/* An experiment's results as a table on standard output. Main thread only. */
#ifndef CLI_RESULTS_TABLE_H
#define CLI_RESULTS_TABLE_H

#include "bench/experiment.h"

void results_print_table(const struct experiment *experiment);

#endif
