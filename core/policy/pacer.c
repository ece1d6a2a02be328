/* See pacer.h. */
#include "core/policy/pacer.h"

#include <math.h>

/* Background work is cut to this size even where budgets have no goal to meet. */
static const uint64_t fallback_pause_goal_ns = 10000000;

static const double lead_margin = 1.25;

/* The program may be this part of the runway ahead of the marker for free. The delay then rises to its
 * maximum over the next part. */
static const double free_lead_share = 0.35;
static const double braking_share = 0.5;

static const double repair_pause_share = 0.6;
static const double least_repair_share = 0.2;

uint64_t pacer_pause_goal_ns(const struct tuning *tuning) {
    return tuning->pause_goal_ns ? tuning->pause_goal_ns : fallback_pause_goal_ns;
}

bool background_is_worthwhile(const struct tuning *tuning, const struct budgets *budgets,
                              size_t traceable_bytes) {
    if (tuning->latency_mode != LATENCY_INTERACTIVE)
        return tuning->latency_mode != LATENCY_BATCH;
    return (double)traceable_bytes * budgets->mark_ns_per_byte > (double)pacer_pause_goal_ns(tuning) / 2;
}

/* It rises at once and falls slowly, so that a bursty program stays provided for. */
size_t pacer_lead_bytes(size_t previous_lead_bytes, size_t entered_while_marking_bytes) {
    double needed_bytes = (double)entered_while_marking_bytes * lead_margin;
    return (size_t)fmax(needed_bytes, ((double)previous_lead_bytes * 3 + needed_bytes) / 4);
}

/* Cycles back to back would only take the processor from a program that has to be slowed anyway. */
size_t pacer_trigger_bytes(size_t budget_bytes, size_t lead_bytes) {
    return lead_bytes < budget_bytes / 4 * 3 ? budget_bytes - lead_bytes : budget_bytes / 4;
}

/* A cycle that starts late overruns the budget by a half rather than stop the program. */
size_t pacer_runway_bytes(size_t budget_bytes, size_t entered_bytes) {
    return entered_bytes < budget_bytes / 2 ? budget_bytes - entered_bytes : budget_bytes / 2 + 1;
}

uint64_t pacer_delay_ns(size_t entered_while_marking_bytes, size_t runway_bytes, double progress) {
    double lead = (double)entered_while_marking_bytes / (double)runway_bytes - progress - free_lead_share;
    double braking = fmin(fmax(lead / braking_share, 0), 1);
    return (uint64_t)(braking * braking * MAX_THROTTLE_NS);
}

size_t pacer_repair_bytes(const struct tuning *tuning, const struct budgets *budgets, size_t young_bytes,
                          double repair_ns_per_byte) {
    double goal_ns = (double)pacer_pause_goal_ns(tuning);
    double left_ns = goal_ns * repair_pause_share - (double)young_bytes * budgets->copy_ns_per_byte;
    return (size_t)(fmax(left_ns, goal_ns * least_repair_share) / repair_ns_per_byte);
}
