/* A report for the terminal. No state; any thread. */
#ifndef TOOLS_REPORT_TEXT_H
#define TOOLS_REPORT_TEXT_H

#include "tools/report/report.h"

#include <stdio.h>

void report_print_text(FILE *out, const struct report *report);

#endif
