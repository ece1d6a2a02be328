/* See timer.h. */
#include "core/policy/timer.h"

#include <math.h>

/* A program that allocates under this part of its heap in a tick is slow: its budgets would take minutes to
 * find the garbage of a burst. It is also the part of the time that an idle one may spend on collections. */
static const double negligible_share = 0.008;
static const double slow_until_idle_ns = 3e9;
static const double idle_repeat_ns = 120e9; /* since an idle program can still drop references */

/* With no inflow the heap goal is the live bytes. The heap is above that if a burst may have left more than
 * the tolerated waste: 200 MB allocated in a heap of 400, say. */
enum timer_task choose_timer_task(struct timer_history *history, const struct tick_sample *sample,
                                  const struct tuning *tuning) {
    size_t new_bytes = excess(sample->allocated_bytes, history->allocated_bytes);
    double heap_bytes = (double)sample->committed_bytes, duration_ns = (double)sample->old_duration_ns;
    bool is_slow = (double)new_bytes < fmax(heap_bytes * negligible_share, least_work_bytes);
    history->allocated_bytes = sample->allocated_bytes;
    history->slow_ns = is_slow ? history->slow_ns + tick_ns : 0;
    history->new_bytes += new_bytes, history->burst_bytes += is_slow ? 0 : new_bytes;
    bool has_rested = (double)sample->rested_ns * least_room_share >= duration_ns;
    bool has_grown = (double)history->new_bytes > heap_bytes * least_room_share;
    if (sample->memory_load_percent >= tuning->high_memory_percent)
        return has_grown && has_rested ? TIMER_COLLECT_FOR_LOAD : TIMER_TRIM_ALL;
    if (tuning->retain_vm || history->slow_ns < slow_until_idle_ns)
        return tuning->retain_vm ? TIMER_NONE : TIMER_TRIM_STALE;
    bool is_due = (double)history->burst_bytes >= heap_bytes * usual_waste ||
                  (double)sample->rested_ns >= fmax(idle_repeat_ns, duration_ns / negligible_share);
    bool is_worth_it = heap_bytes >= own_share(tuning, program_bytes) && tuning->latency_mode != LATENCY_LOW;
    bool has_spare = (double)new_bytes < least_work_bytes || (double)sample->rested_ns < slow_until_idle_ns;
    return is_due && is_worth_it ? TIMER_COLLECT_IDLE : (has_spare ? TIMER_TRIM_ALL : TIMER_TRIM_STALE);
}

size_t outside_limit_bytes(size_t committed_bytes, size_t free_bytes, size_t total_bytes, unsigned percent) {
    return excess(committed_bytes + free_bytes, total_bytes / 100 * (100 - percent)) + 1;
}

size_t outside_alert_bytes(size_t committed_bytes, size_t limit_bytes) {
    double spare_bytes = fmax((double)excess(limit_bytes, committed_bytes), program_bytes);
    return committed_bytes + (size_t)(spare_bytes * least_room_share);
}

/* A program may pass close to its limit for a moment, so a run must last for a second. */
unsigned overhead_percent(struct overhead_window *window, double free_share, uint64_t now, uint64_t held_ns) {
    window->count *= free_share < 2 * almost_nothing_share;
    if (free_share >= almost_nothing_share)
        return 0;
    if (window->count++ == 0)
        *window = (struct overhead_window){1, now, held_ns};
    if (window->count <= most_attempts || now - window->started_ns < NS_PER_S)
        return 0;
    window->count = 0;
    return (unsigned)smaller(100 * (held_ns - window->held_before_ns) / (now - window->started_ns), 100);
}
