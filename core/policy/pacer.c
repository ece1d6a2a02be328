/* See pacer.h. */
#include "core/policy/pacer.h"

#include <math.h>

static const double head_start_margin = 1.25;

/* The program may be this part of the headroom ahead of the marker for free. The delay then rises to its
 * maximum over the next part. */
static const double free_lead_share = 0.35;
static const double braking_share = 0.5;

static const double step_pause_share = 0.6;
static const double least_step_share = 0.2;

/* Each is about a quarter of a millisecond's work in the final pause. */
enum { FEW_PAGES = 128, FRUITFUL_PASS_BYTES = 1 << 20 };
/* A program can dirty pages faster than they are scanned, so the passes and the attempts must end somehow. */
enum { MAX_IDLE_PASSES = 3, MAX_FAILED_FINISHES = 3 };

bool pacer_pass_was_fruitful(size_t marked_bytes) {
    return marked_bytes >= FRUITFUL_PASS_BYTES;
}

bool pacer_wants_another_pass(size_t dirty_pages, unsigned idle_passes) {
    return dirty_pages > FEW_PAGES && idle_passes < MAX_IDLE_PASSES;
}

bool pacer_may_give_up_again(unsigned failed_finishes) {
    return failed_finishes < MAX_FAILED_FINISHES;
}

uint64_t pacer_pause_goal_ns(const struct tuning *tuning) {
    return tuning->pause_goal_ns ? tuning->pause_goal_ns : DEFAULT_PAUSE_GOAL_NS;
}

bool background_is_worthwhile(const struct tuning *tuning, const struct budgets *budgets,
                              size_t traceable_bytes) {
    if (tuning->latency_mode != LATENCY_INTERACTIVE)
        return tuning->latency_mode != LATENCY_BATCH;
    return (double)traceable_bytes * budgets->mark_ns_per_byte > (double)pacer_pause_goal_ns(tuning) / 2;
}

/* It rises at once and falls slowly, so that a bursty program stays provided for. */
size_t pacer_head_start_bytes(size_t previous_head_start_bytes, size_t entered_while_marking_bytes) {
    double needed_bytes = (double)entered_while_marking_bytes * head_start_margin;
    return (size_t)fmax(needed_bytes, ((double)previous_head_start_bytes * 3 + needed_bytes) / 4);
}

/* Cycles back to back would only take the processor from a program that has to be slowed anyway. */
size_t pacer_trigger_bytes(size_t budget_bytes, size_t head_start_bytes) {
    return head_start_bytes < budget_bytes / 4 * 3 ? budget_bytes - head_start_bytes : budget_bytes / 4;
}

/* A cycle that starts late overruns the budget by a half rather than stop the program. */
size_t pacer_headroom_bytes(size_t budget_bytes, size_t entered_bytes) {
    return entered_bytes < budget_bytes / 2 ? budget_bytes - entered_bytes : budget_bytes / 2 + 1;
}

uint64_t pacer_delay_ns(size_t entered_while_marking_bytes, size_t headroom_bytes, double progress) {
    double lead = (double)entered_while_marking_bytes / (double)headroom_bytes - progress - free_lead_share;
    double braking = fmin(fmax(lead / braking_share, 0), 1);
    return (uint64_t)(braking * braking * MAX_THROTTLE_NS);
}

size_t pacer_step_bytes(const struct tuning *tuning, const struct budgets *budgets, size_t young_bytes) {
    double goal_ns = (double)pacer_pause_goal_ns(tuning);
    double left_ns = goal_ns * step_pause_share - (double)young_bytes * budgets->copy_ns_per_byte;
    return (size_t)(fmax(left_ns, goal_ns * least_step_share) / budgets->step_ns_per_byte);
}
