/* The stress test's second part: heaps with tags or without headers, and every way to describe an object.
 *
 * Beside each slot is the id of the object that it should refer to, so the graph needs no model. Any thread
 * that is not attached may enter. */
#ifndef TOOLS_STRESS_FORMATS_H
#define TOOLS_STRESS_FORMATS_H

#include "tools/stress/stress.h"

/* Makes one heap of each format from `config`, for a 32nd of the plan's time each. Adds to the operations and
 * failures of `result`. */
void formats_stress(const harrow_config *config, const struct stress_plan *plan,
                    struct stress_result *result);

#endif
