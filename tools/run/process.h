/* Runs a program, to its end or until it is stopped, and keeps what it printed, so that its output never
 * mixes with ours. */
#ifndef TOOLS_RUN_PROCESS_H
#define TOOLS_RUN_PROCESS_H

#include <harrow/base.h>
#include <sys/types.h>

struct launch {
    char *const *argv;
    char *const *variables;
    double timeout_s;
};

struct process_output {
    char text[4096]; /* the end of its standard output, if that is longer */
};

struct process_usage {
    double wall_s;
    double cpu_s, max_rss_mib; /* with the children that it waited for */
};

/* Looks for argv[0] on PATH, and gives it no input. With `output` NULL its output is dropped. Whatever it
 * leaves running is killed. Returns false unless it exits with status 0 in time; the error then says how it
 * ended, and gives the last line of its standard error. */
bool process_run(const struct launch *launch, struct process_output *output, struct process_usage *usage,
                 harrow_error *error);

struct process {
    pid_t id; /* also of its group; 0 if it did not start */
    int error_fd;
};

/* The same for a program that is to go on. Its output is dropped, and it has no time limit. */
bool process_start(struct process *process, const struct launch *launch, harrow_error *error);

/* Waits so long. Returns false as soon as it has ended, with any status, or this process is interrupted. */
bool process_runs_on(const struct process *process, double wait_s, harrow_error *error);

/* Sends its group SIGTERM, and SIGKILL after 5 s, or 1 s if interrupted. Returns when all have ended. */
void process_stop(struct process *process);

/* From now on SIGINT, SIGTERM and SIGHUP end the program that is being run, and not this process, which must
 * have one thread. */
void process_catch_interrupts(void);
bool process_was_interrupted(void);

#endif
