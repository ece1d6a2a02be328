/* Deschedules threads at the places where they meet, so that others run in the windows that races need.
 *
 * Every atomic access in the source is such a place. A few of them are passed a million times as often as the
 * rest, so one chance for all would never pick a rare one. Instead each counts its own visits, and the gaps
 * between its switches grow with that count. */
#include "os/sim/state.h"

bool simulation_has_switches;

static const struct style {
    unsigned one_place_in;            /* the others never switch, so that the same few are hit often */
    unsigned first_gap_shift;         /* the first switch comes within two to this power of visits */
    unsigned visits_per_gap;          /* a later gap is up to the visits so far, divided by this */
    unsigned least_shift, most_shift; /* a thread is away for between two to these powers of nanoseconds */
} styles[SWITCH_STYLE_COUNT] = {
    [SWITCH_OFTEN] = {1, 3, 2, 7, 17},
    [SWITCH_NARROW] = {16, 3, 32, 9, 19},
    [SWITCH_LATE] = {8, 16, 1, 18, 24},
};

/* Each order of magnitude is as likely as the next. */
static uint64_t random_magnitude(unsigned least_shift, unsigned most_shift) {
    uint64_t floor = (uint64_t)1 << (least_shift + random_up_to(most_shift - least_shift - 1));
    return floor + random_up_to(floor);
}

void simulation_reach(struct switch_point *point) {
    const struct style *style = &styles[simulation.spec.switches];
    if (unlikely(point->run != simulation.run)) {
        bool is_chosen = random_up_to(style->one_place_in - 1) == 0;
        *point = (struct switch_point){
            0, is_chosen ? random_magnitude(0, style->first_gap_shift) : UINT64_MAX, simulation.run};
    }
    if (likely(++point->visits < point->next_switch))
        return;
    point->next_switch = point->visits + 1 + random_up_to(point->visits / style->visits_per_gap + 1);
    simulation_await_turn();
    scheduler_sleep(NULL, random_magnitude(style->least_shift, style->most_shift) * PS_PER_NS);
}
