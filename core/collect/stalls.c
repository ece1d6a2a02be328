/* See stalls.h. */
#include "core/collect/stalls.h"

#include "core/collect/state.h"

void collector_note_stall(struct collector *collector, uint64_t stall_ns) {
    raise_to(&collector->stall_max_ns, stall_ns);
    raise_to(&collector->recent_stall_ns, stall_ns);
    uint64_t now = now_ns();
    utilisation_add(&collector->utilisation, now - stall_ns, now);
}

uint64_t collector_begin_hold(struct collector *collector) {
    uint64_t now = now_ns();
    if (!load_relaxed(&collector->held_count))
        store_relaxed(&collector->held_since_ns, now);
    add_ordered(&collector->held_count, 1);
    return now;
}

void collector_end_hold(struct collector *collector, uint64_t since_ns) {
    subtract_ordered(&collector->held_count, 1);
    collector_note_stall(collector, now_ns() - since_ns);
}

double collector_least_utilisation(const struct collector *collector, unsigned window) {
    return utilisation_of(window, (double)load_relaxed(&collector->utilisation.most_held_ns[window]));
}

uint64_t collector_paused_ns(const struct collector *collector) {
    return load_relaxed(&collector->paused_ns);
}

uint64_t collector_stall_max_ns(const struct collector *collector) {
    return load_relaxed(&collector->stall_max_ns);
}

uint64_t collector_throttle_ns(const struct collector *collector) {
    return load_relaxed(&collector->throttle_ns);
}
