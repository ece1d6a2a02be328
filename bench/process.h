/* Runs a program to its end and keeps what it printed, so that its output never mixes with ours.
 * No state; any thread. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include <harrow/base.h>

struct process_output {
    char text[4096]; /* the end of its standard output, if that is longer */
};

/* argv[0] is the program's path. Returns false unless it exits with status 0; the error then says how it
 * ended, and gives the last line of its standard error. */
bool process_run(char *const argv[], struct process_output *output, harrow_error *error);

#endif
