/* See overhead.h. */
#include "core/policy/overhead.h"

#include "os/arithmetic.h"
#include "os/clock.h"

/* Free memory swings from one collection to the next, so it takes more to end a run than to begin one. */
enum { LIMIT_PER_ALMOST_NOTHING = 10, LIMIT_PER_PLENTY = 5 };

/* A program may pass close to its limit for a moment, and be well again afterwards. */
enum { LEAST_COLLECTIONS = 5, LEAST_WINDOW_NS = NS_PER_S };

bool overhead_has_room(const struct overhead_sample *sample) {
    return sample->free_bytes >= sample->limit_bytes / LIMIT_PER_ALMOST_NOTHING;
}

unsigned overhead_percent_after(struct overhead_window *window, const struct overhead_sample *sample) {
    if (sample->free_bytes >= sample->limit_bytes / LIMIT_PER_PLENTY)
        window->count = 0;
    if (overhead_has_room(sample))
        return 0;
    if (window->count++ == 0)
        *window = (struct overhead_window){1, sample->now_ns, sample->held_ns};
    uint64_t elapsed_ns = sample->now_ns - window->started_ns;
    if (window->count <= LEAST_COLLECTIONS || elapsed_ns < LEAST_WINDOW_NS)
        return 0;
    window->count = 0;
    return (unsigned)smaller(100 * (sample->held_ns - window->held_before_ns) / elapsed_ns, 100);
}
