/* Notices a heap that is so full that the program does little but collect. Pure. */
#ifndef CORE_POLICY_OVERHEAD_H
#define CORE_POLICY_OVERHEAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* After a collection of gen2. */
struct overhead_sample {
    uint64_t now_ns, held_ns; /* the second is all the time so far in pauses and assists */
    size_t free_bytes, limit_bytes;
};

/* A run of collections that left almost nothing free, and never plenty. Starts zeroed. */
struct overhead_window {
    unsigned count;
    uint64_t started_ns, held_before_ns;
};

bool overhead_has_room(const struct overhead_sample *sample);

/* When such a run has lasted long enough to judge, returns the percentage of it for which the program was
 * held, and starts another. Otherwise 0. */
unsigned overhead_percent_after(struct overhead_window *window, const struct overhead_sample *sample);

#endif
