/* See nursery_count.h. */
#include "core/policy/nursery_count.h"

#include "os/arithmetic.h"
#include "os/clock.h"

/* Many threads may share a light load, and more nurseries would then only take memory. They are added while
 * pauses come this often or take this much of the time, and removed when pauses are several times rarer and
 * cheaper. Removing a quarter cannot cross that distance, so the count does not oscillate. */
enum { FREQUENT_INTERVAL_NS = 50 * NS_PER_MS, INTERVAL_PER_COSTLY_PAUSE = 100, CALM_FACTOR = 4 };
enum { CALM_PAUSES_BEFORE_REMOVING = 8 };

static bool pauses_matter(struct nursery_demand demand, unsigned factor) {
    return demand.interval_ns <
           factor * larger(FREQUENT_INTERVAL_NS, demand.pause_ns * INTERVAL_PER_COSTLY_PAUSE);
}

struct nursery_count nursery_count_after(struct nursery_count count, struct nursery_demand demand,
                                         unsigned most) {
    unsigned busy = (unsigned)smaller(larger(demand.busy_threads, 1), most);
    if (busy > count.in_use && pauses_matter(demand, 1))
        return (struct nursery_count){busy, 0};
    unsigned needed = pauses_matter(demand, CALM_FACTOR) ? busy : 1;
    if (needed >= count.in_use)
        return (struct nursery_count){count.in_use, 0};
    if (++count.calm_pauses > CALM_PAUSES_BEFORE_REMOVING)
        count.in_use = (unsigned)larger(needed, count.in_use * 3 / 4);
    return count;
}
