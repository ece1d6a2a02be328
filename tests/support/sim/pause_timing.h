/* Counts and times one heap's pauses, by the simulated machine's clock. */
#ifndef TESTS_SUPPORT_SIM_PAUSE_TIMING_H
#define TESTS_SUPPORT_SIM_PAUSE_TIMING_H

#include "hosts/native/native.h"

static struct timing {
    struct observer observer;
    uint64_t longest_ns, longest_without_verify_ns;
    unsigned pauses;
} timing;

static inline void note_pause(void *self, const struct event *event) {
    (void)self;
    if (event->kind != EVENT_PAUSE_ENDED)
        return;
    uint64_t total_ns = event->record->pauses[0].total_ns;
    uint64_t verify_ns = event->record->pauses[0].phase_ns[PHASE_VERIFY];
    timing.longest_ns = larger(timing.longest_ns, total_ns);
    timing.longest_without_verify_ns = larger(timing.longest_without_verify_ns, total_ns - verify_ns);
    timing.pauses++;
}

/* For instance_exclusively, once for each heap. */
static inline void add_timing(void *collector) {
    timing = (struct timing){.observer.notify = note_pause};
    collector_add_observer(collector, &timing.observer);
}

#endif
