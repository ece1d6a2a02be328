/* See costs.h. */
#include "core/policy/costs.h"

#include <math.h>

/* With less work than this, what every phase costs anyway would hide the rate. */
enum { MIN_TIMED_BYTES = 256 << 10, MIN_TIMED_HANDLES = 4096 };

struct pause_costs costs_initial(void) {
    return (struct pause_costs){
        .ns_per_card = BYTES_PER_CARD, .ns_per_handle = BYTES_PER_HANDLE, .ns_per_byte = 1};
}

double smoothed_cost(double estimate, double sample) {
    const double rise_weight = 0.5, fall_weight = 0.2, max_sample = 3 * estimate;
    return estimate + (fmin(sample, max_sample) - estimate) * (sample > estimate ? rise_weight : fall_weight);
}

double costs_of_work_ns(const struct pause_costs *costs, struct pause_work work) {
    return work.cards * costs->ns_per_card + work.handles * costs->ns_per_handle +
           work.survivor_bytes * costs->ns_per_byte;
}

/* Each rate takes the blame for the error in proportion to its part of the prediction. So the larger term is
 * learnt quickly, and both are when the mixture varies. */
static void learn_copy_rates(struct pause_costs *costs, struct pause_work work,
                             const struct pause_timing *timing) {
    double card_ns = work.cards * costs->ns_per_card, byte_ns = work.survivor_bytes * costs->ns_per_byte;
    double predicted_ns = card_ns + byte_ns,
           smoothed_ns = smoothed_cost(predicted_ns, (double)timing->copy_ns);
    double correction = fmax(smoothed_ns, (double)timing->sure_copy_ns) / predicted_ns;
    costs->ns_per_card *= pow(correction, card_ns / predicted_ns);
    costs->ns_per_byte *= pow(correction, byte_ns / predicted_ns);
}

struct pause_costs costs_after(struct pause_costs costs, struct pause_work work,
                               const struct pause_timing *timing) {
    struct pause_timing last = costs.last;
    costs.last = *timing;
    if (work.cards * BYTES_PER_CARD + work.survivor_bytes >= MIN_TIMED_BYTES)
        learn_copy_rates(&costs, work, timing);
    if (work.handles >= MIN_TIMED_HANDLES)
        costs.ns_per_handle = smoothed_cost(costs.ns_per_handle, (double)timing->handle_ns / work.handles);
    else /* it is then mostly the host's weak table */
        costs.last.fixed_ns += timing->handle_ns;
    /* The fixed part can change a thousandfold at once. It is believed when it is seen twice running. */
    costs.fixed_ns = fmin((double)costs.last.fixed_ns, (double)last.fixed_ns);
    costs.root_work_ns = fmin((double)timing->root_work_ns, (double)last.root_work_ns);
    return costs;
}
