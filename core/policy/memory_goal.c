/* See memory_goal.h. */
#include "core/policy/memory_goal.h"

#include "os/arithmetic.h"

#include <math.h>

/* The square-root rule: gen2's headroom is sqrt(a price x the bytes that enter it in the time that collecting
 * it takes). That minimises the time, plus the memory at that price. This is the price where a collection
 * stops the program. */
static const double memory_worth_bytes = 2e9;

/* On a huge heap that rule alone would let gen2 take most of the time; this keeps it to about a quarter. */
static const double headroom_per_collection_inflow = 3;
static const double max_headroom_per_live_byte = 2;

/* For a cycle the price is the live bytes themselves, so that a tenth more memory must save a tenth of the
 * time. It also leaves gaps and floating garbage; with these bounds a large heap peaks at about twice its
 * live bytes. */
static const double least_cycle_headroom = 0.3, most_cycle_headroom = 0.55, cheap_headroom_bytes = 64 << 20;

/* A young budget may grow while pauses take this much of the time for each part of the heap that it is; and
 * shrinks under the second figure. Even an empty heap is taken to have the program's own size. */
static const double growing_pause_share = 0.4, shrinking_pause_share = 0.2, program_bytes = 32 << 20;

/* Gen0 needs room for itself and for copies of its survivors. Gen2 may overrun its part while a cycle ends.
 */
static const double room_shares[GENERATION_COUNT] = {0.3, 0.2, 0.7};

/* While nothing is young, gen2 needs to leave less. */
static const double direct_room_share = 0.97;

/* Assists let the program overrun a cycle's headroom by two fifths, and the young generations need room too.
 */
static const double race_share = 0.5;

/* Filling gaps costs a copy. It is done once they are this much of gen2, or of the room. */
static const double tolerated_gap_share = 0.08;
enum { LEAST_FILLED_GAP_BYTES = 1 << 20 };

/* Past a soft limit, gen2 is collected each time that it has grown by about a tenth. */
enum { FOOTPRINT_PER_LEAST_ROOM = 6, LEAST_SOFT_ROOM_BYTES = 2 << 20 };

enum { READINGS_PER_SPARE_MEMORY = 8, LEAST_BYTES_BETWEEN_READINGS = 4 << 20 };

static double inflow_bytes_in(const struct old_outcome *outcome, uint64_t duration_ns) {
    return (double)outcome->entered_bytes * (double)duration_ns / fmax((double)outcome->interval_ns, 1);
}

/* What was revived is about to be freed. Counted as alive, each budget's garbage would enlarge the next. */
static double lasting_bytes(const struct old_outcome *outcome) {
    return (double)excess(outcome->live_bytes, outcome->revived_bytes);
}

static double most_cycle_headroom_bytes(double live_bytes) {
    return fmin(live_bytes, cheap_headroom_bytes + most_cycle_headroom * live_bytes);
}

static double blocking_headroom_bytes(const struct old_outcome *outcome) {
    double inflow_bytes = inflow_bytes_in(outcome, outcome->collect_ns), live_bytes = lasting_bytes(outcome);
    double bytes = fmax(sqrt(memory_worth_bytes * inflow_bytes),
                        fmin(headroom_per_collection_inflow * inflow_bytes, live_bytes));
    /* The heap must not swing as its collections go from one kind to the other. */
    return fmin(bytes, outcome->replaces_cycle ? most_cycle_headroom_bytes(live_bytes)
                                               : max_headroom_per_live_byte * live_bytes);
}

/* A cycle counts as alive whatever entered while it marked, which would feed each budget with the garbage of
 * the last. So it goes by what it really traced. */
static double cycle_headroom_bytes(const struct old_outcome *outcome) {
    double live_bytes =
        fmax(lasting_bytes(outcome) - (double)outcome->born_marked_bytes, lasting_bytes(outcome) / 2);
    double bytes = fmax(sqrt(live_bytes * inflow_bytes_in(outcome, outcome->collect_ns)),
                        least_cycle_headroom * live_bytes);
    return fmin(bytes, most_cycle_headroom_bytes(live_bytes));
}

double goal_headroom_bytes(const struct old_outcome *outcome, unsigned conserve_memory) {
    return (outcome->background ? cycle_headroom_bytes : blocking_headroom_bytes)(outcome) *
           (1 - conserve_memory / 10.0);
}

enum young_worth goal_young_worth(double budget_bytes, size_t old_footprint_bytes, double pause_share) {
    double heap_share = budget_bytes / (budget_bytes + (double)old_footprint_bytes + program_bytes);
    if (pause_share > growing_pause_share * heap_share)
        return WORTH_MORE_MEMORY;
    return pause_share < shrinking_pause_share * heap_share ? WORTH_LESS_MEMORY : WORTH_ITS_MEMORY;
}

size_t goal_room_bytes(size_t hard_room_bytes, size_t soft_room_bytes, size_t footprint_bytes,
                       size_t entered_bytes) {
    size_t least_bytes =
        larger(excess(footprint_bytes / FOOTPRINT_PER_LEAST_ROOM, entered_bytes), LEAST_SOFT_ROOM_BYTES);
    return smaller(hard_room_bytes, larger(soft_room_bytes, least_bytes));
}

/* Gaps beyond a soft limit are no room. Otherwise each overrun would make the next budget larger. */
static size_t gap_room_bytes(const struct budget_context *context) {
    return excess(context->old_gap_bytes, context->borrowed_bytes);
}

size_t goal_share_bytes(const struct budget_context *context, enum generation generation) {
    size_t bytes =
        context->room_bytes + (generation == GEN2 ? gap_room_bytes(context) + context->old_entered_bytes : 0);
    double share = generation == GEN2 && context->is_direct ? direct_room_share : room_shares[generation];
    return larger((size_t)((double)bytes * share), MIN_SQUEEZED_BUDGET_BYTES);
}

bool goal_is_near_soft_limit(size_t committed_bytes, size_t soft_limit_bytes) {
    return committed_bytes + committed_bytes / FOOTPRINT_PER_LEAST_ROOM > soft_limit_bytes;
}

size_t goal_race_bytes(const struct budget_context *context) {
    return larger((size_t)((double)(context->room_bytes + gap_room_bytes(context)) * race_share),
                  MIN_SQUEEZED_BUDGET_BYTES);
}

bool goal_wants_gaps_filled(size_t gap_bytes, size_t old_footprint_bytes, size_t room_bytes) {
    return gap_bytes >= LEAST_FILLED_GAP_BYTES &&
           (double)gap_bytes >= tolerated_gap_share * (double)smaller(old_footprint_bytes, room_bytes);
}

size_t goal_outside_limit_bytes(size_t committed_bytes, size_t available_bytes, size_t total_bytes,
                                unsigned high_memory_percent) {
    return excess(committed_bytes + available_bytes, total_bytes / 100 * (100 - high_memory_percent)) + 1;
}

size_t goal_alert_bytes(size_t committed_bytes, size_t outside_limit_bytes) {
    return committed_bytes + larger(excess(outside_limit_bytes, committed_bytes) / READINGS_PER_SPARE_MEMORY,
                                    LEAST_BYTES_BETWEEN_READINGS);
}
