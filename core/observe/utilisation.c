/* See utilisation.h. The worst window can always be slid until it ends with a stall, so only those are tried.
 */
#include "core/observe/utilisation.h"

#include "os/arithmetic.h"

#include <string.h>

static struct stall *stall_at(struct utilisation *utilisation, size_t index) {
    return &utilisation->stalls[index];
}

static uint64_t held_until_ns(const struct stall *stall, uint64_t time_ns) {
    return stall->earlier_ns + excess(smaller(time_ns, stall->to_ns), stall->from_ns);
}

/* The first that ends after that time. */
static const struct stall *stall_after(struct utilisation *utilisation, uint64_t time_ns) {
    size_t low = utilisation->first, high = utilisation->end - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stall_at(utilisation, middle)->to_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return stall_at(utilisation, low);
}

/* After a pause every thread reports much the same stall, and most need not queue for the lock. The latest
 * only ever begins later or grows, so reading its end first is safe. */
static bool is_nearly_known(const struct utilisation *utilisation, struct stall stall) {
    enum { NEGLIGIBLE_NS = 20 * NS_PER_US };
    uint64_t to_ns = load_acquire(&utilisation->latest_to_ns);
    return stall.from_ns < to_ns && stall.to_ns < to_ns + NEGLIGIBLE_NS &&
           stall.from_ns >= load_relaxed(&utilisation->latest_from_ns);
}

/* The rest move down now and then, so that a heap with few stalls touches little of the array. */
static void forget_old_stalls(struct utilisation *utilisation, uint64_t now) {
    const struct stall *oldest = stall_after(utilisation, excess(now, window_ns(WINDOW_COUNT - 1)));
    size_t first = larger((size_t)(oldest - utilisation->stalls), excess(utilisation->end, KEPT_STALLS));
    size_t count = utilisation->end - first;
    if (2 * first >= count) {
        memmove(utilisation->stalls, stall_at(utilisation, first), count * sizeof *oldest);
        first = 0;
    }
    utilisation->first = first, utilisation->end = first + count;
}

void utilisation_add(struct utilisation *utilisation, uint64_t from_ns, uint64_t to_ns) {
    struct stall stall = {from_ns, to_ns, 0};
    if (is_nearly_known(utilisation, stall))
        return;
    lock_acquire(&utilisation->lock);
    for (; utilisation->end > utilisation->first; utilisation->end--) {
        const struct stall *last = stall_at(utilisation, utilisation->end - 1);
        if (last->to_ns < stall.from_ns) {
            stall.earlier_ns = held_until_ns(last, last->to_ns);
            break;
        }
        stall = (struct stall){smaller(stall.from_ns, last->from_ns), larger(stall.to_ns, last->to_ns),
                               last->earlier_ns};
    }
    *stall_at(utilisation, utilisation->end++) = stall;
    store_relaxed(&utilisation->latest_from_ns, stall.from_ns);
    store_release(&utilisation->latest_to_ns, stall.to_ns);
    forget_old_stalls(utilisation, stall.to_ns);
    for (unsigned window = 0; window < WINDOW_COUNT; window++) {
        uint64_t start_ns = excess(stall.to_ns, window_ns(window));
        raise_to(&utilisation->most_held_ns[window],
                 held_until_ns(&stall, stall.to_ns) -
                     held_until_ns(stall_after(utilisation, start_ns), start_ns));
    }
    lock_release(&utilisation->lock);
}
