/* See costs.h. */
#include "core/policy/costs.h"

#include <math.h>

static const double nominal_card_ns = 96; /* where a byte takes 1 */
static const double nominal_handle_ns = 32;
static const double greatest_rise = 3;
static const double fall_share = 0.25;
static const double reserve_share = 0.3;

struct effort nominal_costs(void) {
    return (struct effort){{0, nominal_card_ns, nominal_handle_ns, 1, 1, 1, 1}};
}

double predict_ns(struct effort costs, struct effort work) {
    double ns = 0;
    for (enum cost cost = 0; cost < COST_COUNT; cost++)
        ns += work.of[cost] * costs.of[cost];
    return ns;
}

double next_estimate(double estimate, double sample, double least) {
    return sample > estimate ? fmin(sample, greatest_rise * fmax(estimate, least))
                             : estimate + (sample - estimate) * fall_share;
}

/* Each cost takes the blame in proportion to its part of the prediction. If cards were to take 3 ms and bytes
 * 1 ms, and they took 8, a card's cost rises by 2^(3/4) and a byte's by 2^(1/4). */
double costs_learn(struct effort *costs, struct effort work, double ns) {
    if (predict_ns(nominal_costs(), work) < least_work_bytes)
        return ns;
    double predicted_ns = predict_ns(*costs, work), next_ns = next_estimate(predicted_ns, ns + 1, 0);
    for (enum cost cost = 0; cost < COST_COUNT; cost++)
        costs->of[cost] *= pow(next_ns / predicted_ns, work.of[cost] * costs->of[cost] / predicted_ns);
    return 0;
}

double planned_ns(uint64_t goal_ns) {
    return goal_ns ? (double)goal_ns * (1 - reserve_share) : INFINITY;
}

double reserve_ns(const struct tuning *tuning) {
    return (double)(tuning->pause_goal_ns ? tuning->pause_goal_ns : DEFAULT_PAUSE_GOAL_NS) * reserve_share;
}

double spare_ns(const struct tuning *tuning, double spent_ns) {
    return fmax(reserve_ns(tuning) * (1 / reserve_share - 1) - spent_ns, reserve_ns(tuning));
}
