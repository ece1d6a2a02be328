/* A report as one HTML page that needs no other file. No state; any thread. */
#ifndef BENCH_REPORT_PAGE_H
#define BENCH_REPORT_PAGE_H

#include "bench/report/report.h"

#include <stdio.h>

void report_print_page(FILE *out, const struct report *report);

#endif
