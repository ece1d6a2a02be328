/* See pressure.h. */
#include "instance/pressure.h"

#include "core/collect/stalls.h"
#include "core/collect/steering.h"
#include "core/refs/releases.h"
#include "instance/instance.h"
#include "instance/timer_thread.h"

/* It is paid for in lumps, as objects are by the span. One report counts as 1 TiB at most, so that sums do
 * not wrap.
 */
enum { LUMP_BYTES = 64 << 10, MOST_RELEASING_LUMPS = 64 };
static const size_t most_counted_bytes = (size_t)1 << 40;

/* ---- Adding ---- */

static bool calls_for_collection(const struct instance *instance) {
    return gen0_spent_bytes(instance->space) >= load_relaxed(&instance->space->gen0.budget_bytes);
}

static void collect_if_still_needed(void *instance) {
    if (calls_for_collection(instance))
        instance_collect_locked(instance, (struct request){GEN0, REASON_MEMORY_PRESSURE,
                                                           .is_by_budgets = true, .may_be_background = true});
}

/* As before an allocation, the collection comes first: the new memory's owner is alive, or not yet made. */
static void pay(struct instance *instance, size_t bytes) {
    timer_thread_start(instance);
    uint64_t held_since_ns = collector_assist(instance->collector, bytes, false);
    uint64_t waited_since_ns = backlog_keep_pace(instance);
    if (held_since_ns || waited_since_ns)
        collector_note_stall(instance->collector,
                             now_ns() - (held_since_ns ? held_since_ns : waited_since_ns));
    if (calls_for_collection(instance))
        instance_exclusively(instance, collect_if_still_needed, instance);
    for (size_t lumps = smaller(bytes / LUMP_BYTES, MOST_RELEASING_LUMPS);
         lumps && releases_run_some(collector_handles(instance->collector));)
        lumps--;
    add_relaxed(&instance->space->gen0.charged_bytes, bytes);
}

void pressure_add(struct instance *instance, size_t bytes) {
    struct pressure *pressure = &instance->pressure;
    size_t counted_bytes = smaller(bytes, most_counted_bytes);
    size_t unpaid_bytes = load_relaxed(&pressure->added_bytes) % LUMP_BYTES + counted_bytes;
    if (unpaid_bytes >= LUMP_BYTES)
        pay(instance, round_down(unpaid_bytes, LUMP_BYTES));
    add_ordered(&pressure->added_bytes, counted_bytes);
}

void pressure_remove(struct instance *instance, size_t bytes) {
    struct pressure *pressure = &instance->pressure;
    for (size_t removed_bytes = load_ordered(&pressure->removed_bytes);
         bytes && !compare_exchange(
                      &pressure->removed_bytes, &removed_bytes,
                      removed_bytes + smaller(bytes, load_ordered(&pressure->added_bytes) - removed_bytes));)
        continue;
}

size_t pressure_and_allocated_bytes(const struct instance *instance) {
    return space_allocated_bytes(instance->space) + load_relaxed(&instance->pressure.added_bytes);
}

/* ---- The older generations ---- */

static size_t surviving_bytes(const struct pressure *pressure) {
    return excess(pressure->added_at_pause_bytes, load_relaxed(&pressure->removed_bytes));
}

/* Gen2's budget grows with its live objects, but knows nothing of what they own. So outside memory counts for
 * less the more of it has lasted: beside 1 GB, a budget of 20 MB is spent by a rise of 320. */
void pressure_charge_survivors(struct instance *instance) {
    struct pressure *pressure = &instance->pressure;
    size_t bytes = surviving_bytes(pressure);
    for (enum generation generation = GEN1; generation <= GEN2; generation++) {
        struct outside_survivors *seen = &pressure->of[generation];
        seen->least_bytes = smaller(seen->least_bytes, bytes);
        size_t risen_bytes = excess(bytes - seen->least_bytes, seen->charged_bytes);
        if (!risen_bytes || (generation == GEN2 && !pressure->has_passed_gen1))
            continue;
        double budget_bytes = (double)collector_budgets(instance->collector).bytes[GEN2] + 1;
        double lasting_bytes = generation == GEN2 ? (double)seen->least_bytes : 0;
        double weight = budget_bytes / (budget_bytes + usual_waste * lasting_bytes);
        seen->charged_bytes += risen_bytes;
        totals_charge(&instance->space->totals, generation, (size_t)((double)risen_bytes * weight));
    }
    pressure->has_passed_gen1 = false;
}

static void restart(struct pressure *pressure, enum generation generation) {
    pressure->of[generation] = (struct outside_survivors){.least_bytes = surviving_bytes(pressure)};
}

void pressure_observe(struct instance *instance, const struct event *event) {
    struct pressure *pressure = &instance->pressure;
    if (event->kind == EVENT_PAUSE_BEGAN) {
        if (event->record->generation >= GEN1)
            restart(pressure, GEN1), pressure->has_passed_gen1 = true;
        pressure->added_at_pause_bytes = load_relaxed(&pressure->added_bytes);
    } else if (event->kind == EVENT_PAUSE_ENDED) {
        pressure_remove(instance, releases_take_dead_bytes(collector_handles(instance->collector)));
    } else if (event->kind == EVENT_COLLECTION_ENDED && event->record->generation == GEN2) {
        restart(pressure, GEN2);
    }
}
