/* See pacer.h. */
#include "core/policy/pacer.h"

#include <math.h>

static const double slack_share = 0.25; /* of a race: the part that is allowed for chance */

/* If 30 MB entered, but the program did two thirds of the work or waited for it, then 90 would have. */
double pacer_marker_bytes(double previous_bytes, const struct old_outcome *seen) {
    double free_share = fmax(1 - (double)seen->held_ns / (double)(seen->work_ns + 1), pow(slack_share, 2));
    return next_estimate(previous_bytes, (double)seen->born_marked_bytes / free_share, INFINITY);
}

/* What enters during the marking lives through it, so a head start costs memory. That buys time only if it
 * lets idle processors do the work. If the whole budget would not do for that, the cycle starts late. */
size_t pacer_head_start_bytes(const struct budgets *budgets) {
    double share = budgets->marker_bytes / (double)budgets->bytes[GEN2];
    share = share > 1 ? slack_share : fmin(share / (1 - slack_share), 1 - slack_share);
    return (size_t)(share * (double)budgets->bytes[GEN2]);
}

/* The rest of the budget; or, so as not to stop the program, a little beyond it, if there is room. After the
 * marking gen2's gaps are closed, and threads that allocate in them must help to open them at once. */
size_t pacer_headroom_bytes(const struct budgets *budgets, const struct heap_state *heap, bool is_marking) {
    double bytes = (double)budgets->bytes[GEN2], gap_bytes = is_marking ? (double)heap->old_gap_bytes : 0;
    double over_bytes =
        slack_share * fmin(bytes, fmin(heap->hard_room_bytes, heap->soft_room_bytes) + gap_bytes);
    if (is_marking)
        bytes = fmax(bytes - (double)heap->entered_bytes[GEN2], over_bytes);
    return (size_t)fmax(is_marking ? bytes : (heap->is_direct ? 0 : over_bytes), least_work_bytes);
}

/* The work that is left, over the headroom that is left: with 60 ms and 20 MB to go, a span of 128 KB costs
 * 0.4 ms. Nobody pays while that is near the rate at which the race began. Neither figure runs out: a part of
 * the work so far is always taken to be left, so the price of a cycle that is late grows until it ends. */
double pacer_ns_per_byte(const struct race *race) {
    double left_ns = fmax(race->expected_ns - race->done_ns, race->done_ns * slack_share);
    double left_bytes = race->headroom_bytes - race->entered_bytes;
    bool is_behind = left_ns * race->headroom_bytes * (1 - slack_share) > race->expected_ns * left_bytes;
    return is_behind ? left_ns / fmax(left_bytes, race->headroom_bytes * pow(slack_share, 2)) : 0;
}

/* The default goal yields to a large object, for as long as copying it would take, and longer once the
 * headroom is gone. Nothing else keeps the pace of those down. Any other goal comes before memory. */
uint64_t pacer_slice_ns(const struct tuning *tuning, size_t bytes, double used_headrooms) {
    return (uint64_t)fmax(tuning->asked_pause_goal_ns ? 0 : (double)bytes * fmax(used_headrooms, 1),
                          reserve_ns(tuning));
}

/* A program can write pages as fast as they are scanned, and the pause would then scan most of gen2. So the
 * next pass is a race too, in which it may allocate only a part as much, and so writes only a part as much.
 * One that writes without allocating cannot be slowed, so the passes must end anyway. */
uint64_t pacer_toll_ns(const struct tuning *tuning, uint64_t pass_ns, size_t new_bytes, unsigned count) {
    bool is_over = (double)pass_ns <= reserve_ns(tuning) || count > most_attempts;
    return is_over ? 0 : 1 + (uint64_t)((double)pass_ns / ((double)new_bytes / 1024 * slack_share + 1));
}
