/* The configurations of a sweep: every combination of the operands Name=a,b,c. Main thread only. */
#ifndef CLI_GRID_H
#define CLI_GRID_H

#include "cli/options.h"
#include "tools/run/experiment.h"

enum { MAX_AXES = 8, MAX_GRID_POINTS = 4096 };

/* The first point is the baseline. Every shard runs it, to pair its own runs with. */
struct grid {
    struct configuration *points;
    size_t count;
    struct assignment *assignments;
    char *texts[MAX_AXES];
};

/* Keeps this shard's points, and checks each against the machine. After a failure too, it must be released.
 */
bool grid_from_options(struct grid *grid, const struct options *options, harrow_error *error);
void grid_release(struct grid *grid);

/* "Name=Value Name=Value", to be freed; NULL if there is no memory. */
char *assignments_to_text(const struct assignment *assignments, size_t count);

#endif
