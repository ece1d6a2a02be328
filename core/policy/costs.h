/* The cost model of a young pause: a fixed part, and so much for each card, handle and byte that survives.
 * The rates are measured from the pauses themselves, as the time that passes with the usual team. Pure. */
#ifndef CORE_POLICY_COSTS_H
#define CORE_POLICY_COSTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Until measured, and where time is not the question: scanning a card or visiting a handle is about as much
 * work as copying this many bytes. */
enum { BYTES_PER_CARD = 96, BYTES_PER_HANDLE = 32 };

struct pause_work {
    double cards, handles, survivor_bytes;
};

struct pause_timing {
    uint64_t fixed_ns; /* stopping the threads and walking the host's roots */
    uint64_t handle_ns;
    uint64_t copy_ns;      /* cards and survivors, which cannot be timed apart */
    uint64_t sure_copy_ns; /* of that, what is known to have been work, and is believed at once */
    uint64_t root_work_ns; /* one walk of the host's roots, added up over the workers */
};

static inline uint64_t pause_timing_ns(const struct pause_timing *timing) {
    return timing->fixed_ns + timing->handle_ns + timing->copy_ns;
}

struct pause_costs {
    double fixed_ns, ns_per_card, ns_per_handle, ns_per_byte;
    double root_work_ns;
    struct pause_timing last;
};

struct pause_costs costs_initial(void);
struct pause_costs costs_after(struct pause_costs costs, struct pause_work work,
                               const struct pause_timing *timing);

/* Without the fixed part. */
double costs_of_work_ns(const struct pause_costs *costs, struct pause_work work);

/* Follows a rise faster than a fall, since too long a pause is the worse mistake. One sample can at most
 * double the estimate: it may have been a descheduled thread. */
double smoothed_cost(double estimate, double sample);

#endif
