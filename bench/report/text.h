/* A report for the terminal. No state; any thread. */
#ifndef BENCH_REPORT_TEXT_H
#define BENCH_REPORT_TEXT_H

#include "bench/report/report.h"

#include <stdio.h>

void report_print_text(FILE *out, const struct report *report);

#endif
