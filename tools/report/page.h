/* A report as one HTML page that needs no other file. No state; any thread. */
#ifndef TOOLS_REPORT_PAGE_H
#define TOOLS_REPORT_PAGE_H

#include "tools/report/report.h"

#include <stdio.h>

void report_print_page(FILE *out, const struct report *report);

#endif
