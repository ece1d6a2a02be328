/* The configurations of an experiment: every combination of the operands Name=a,b,c, for every side. Main
 * thread only. */
#ifndef CLI_GRID_H
#define CLI_GRID_H

#include "cli/options.h"
#include "tools/run/experiment.h"

enum { MAX_AXES = 8, MAX_GRID_POINTS = 4096 };

/* The first point is the baseline. Every shard runs it, to pair its own runs with. */
struct grid {
    struct configuration *points;
    size_t count;
    struct assignment *assignments; /* MAX_ASSIGNMENTS for each point */
    char *texts[MAX_AXES];
    char *shell_commands[MAX_LIST_LENGTH][4];
    char **stock_command;
};

/* Keeps this shard's points, and checks each against the machine. The peers follow the sides, or with no
 * sides all the points. After a failure too, it must be released. It points into itself, so it must not be
 * copied. */
bool grid_from_options(struct grid *grid, const struct options *options, const struct configuration *sides,
                       size_t side_count, harrow_error *error);
void grid_release(struct grid *grid);

/* "Name=Value Name=Value", to be freed; NULL if there is no memory. */
char *assignments_to_text(const struct assignment *assignments, size_t count);

#endif
