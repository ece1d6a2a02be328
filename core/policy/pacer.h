/* The one pacer: when a cycle starts, and how much the program must help it. */
#ifndef CORE_POLICY_PACER_H
#define CORE_POLICY_PACER_H

#include "core/policy/budgets.h"

/* What would enter gen2 if markers did all of a cycle's work, and how early that has the next one start. */
double pacer_marker_bytes(double previous_bytes, const struct old_outcome *seen);
size_t pacer_head_start_bytes(const struct budgets *budgets);

/* The marking, or what follows it, against the program's allocation. */
struct race {
    double headroom_bytes, entered_bytes; /* into gen2: what may before it ends, and what has */
    double expected_ns, done_ns;          /* of its work */
};

size_t pacer_headroom_bytes(const struct budgets *budgets, const struct heap_state *heap, bool is_marking);

/* How long a thread must work for each byte that it adds to gen2; and at most, for one allocation. */
double pacer_ns_per_byte(const struct race *race);
uint64_t pacer_slice_ns(const struct tuning *tuning, size_t bytes, double used_headrooms);

/* Passes over the written pages, and attempts at the final pause, go on while each marks this much. */
static const double fruitful_bytes = 1 << 20;

/* After one of `count` passes that did not: the work for each KiB allocated in another, or 0 for none. */
uint64_t pacer_toll_ns(const struct tuning *tuning, uint64_t pass_ns, size_t new_bytes, unsigned count);

#endif
