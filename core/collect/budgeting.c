/* See budgeting.h. */
#include "core/collect/budgeting.h"

#include "core/heap/room.h"

static size_t epochs_of_all_heaps; /* atomic */

static size_t soft_limit_bytes(const struct space *space, const struct tuning *tuning) {
    size_t outside_bytes = load_relaxed(&space->account.outside_limit_bytes);
    return smaller(tuning->soft_limit_bytes ? tuning->soft_limit_bytes : SIZE_MAX,
                   outside_bytes ? outside_bytes : SIZE_MAX);
}

static void publish_and_unlock(struct budgeting *budgeting) {
    require_locked(&budgeting->lock);
    const struct budgets *budgets = &budgeting->budgets;
    struct space *space = budgeting->space;
    enum cycle_state state = space_cycle_state(space);
    bool is_suspended = budgeting->is_suspended;
    store_relaxed(&space->gen0.budget_bytes, is_suspended ? SIZE_MAX : larger(budgets->bytes[GEN0], 1));
    /* One thread's survivors may be a list, which no team can share. */
    double alone_bytes = pause_bytes(budgets, &budgeting->tuning, GEN0, 1);
    bool is_bound = !is_suspended && budgets->nurseries > 2 && alone_bytes < (double)budgets->bytes[GEN0];
    store_relaxed(&space->gen0.one_nursery_bytes, is_bound ? (size_t)alone_bytes : SIZE_MAX);
    store_relaxed(&space->nurseries_in_use, is_suspended ? space->nursery_places.count : budgets->nurseries);
    store_relaxed(&budgeting->old_trigger_bytes,
                  is_suspended ? SIZE_MAX
                               : choose_old_trigger_bytes(budgets, budgeting->tuning.latency_mode, state,
                                                          load_relaxed(&budgeting->has_compacted)));
    store_relaxed(&budgeting->direct_limit_bytes,
                  state == CYCLE_IDLE ? choose_direct_limit_bytes(budgets, budgeting->tuning.latency_mode)
                                      : SIZE_MAX);
    store_relaxed(&space->account.soft_limit_bytes, soft_limit_bytes(space, &budgeting->tuning));
    store_release(&budgeting->epoch, budgeting->epoch + 1);
    add_relaxed(&epochs_of_all_heaps, 1);
    lock_release(&budgeting->lock);
}

void budgeting_init(struct budgeting *budgeting, struct space *space, const struct tuning *tuning) {
    *budgeting = (struct budgeting){.space = space, .tuning = *tuning};
    uint64_t now = now_ns();
    budgeting_settle(budgeting, (struct budgets){UNLEARNT, .collected_ns = {now, now, now}});
}

/* One that collects less often than this heap counts for less, so that idle ones cost a busy one nothing.
 * Each is credited with a few collections, so that all count in full until that shows. */
static size_t count_neighbours(const struct budgeting *budgeting) {
    enum { CREDITED_EPOCHS = 8 };
    size_t count = excess(timer_client_count(), load_relaxed(&budgeting->space->needs_care.has_joined));
    size_t own_epochs = load_relaxed(&budgeting->epoch);
    size_t their_epochs = excess(load_relaxed(&epochs_of_all_heaps), own_epochs) + count * CREDITED_EPOCHS;
    return smaller(count, their_epochs / (own_epochs + CREDITED_EPOCHS - 1));
}

struct tuning budgeting_tuning(struct budgeting *budgeting) {
    lock_acquire(&budgeting->lock);
    struct tuning tuning = budgeting->tuning;
    lock_release(&budgeting->lock);
    tuning.neighbour_count = count_neighbours(budgeting);
    return tuning;
}

size_t budgeting_soft_limit_bytes(struct budgeting *budgeting) {
    struct tuning tuning = budgeting_tuning(budgeting);
    return soft_limit_bytes(budgeting->space, &tuning);
}

struct heap_state budgeting_measure(struct budgeting *budgeting) {
    const struct space *space = budgeting->space;
    struct area_sizes sizes = space_sizes(space);
    struct heap_state heap = {.tuning = budgeting_tuning(budgeting),
                              .young_bytes = {sizes.object_bytes[AREA_GEN0], sizes.object_bytes[AREA_GEN1]},
                              .old_bytes = old_bytes(&sizes),
                              .old_footprint_bytes = space_old_footprint_bytes(space),
                              .old_gap_bytes = room_in_old_gaps_bytes(space),
                              .hard_room_bytes = (double)room_bytes(space),
                              .is_compacting = cycle_is_compacting(space_cycle_state(space)),
                              .is_direct = space->is_direct};
    heap.soft_room_bytes = room_under_bytes(space, soft_limit_bytes(space, &heap.tuning));
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        heap.entered_bytes[generation] = space_entered_bytes(space, generation);
    return heap;
}

struct budgets budgeting_get(struct budgeting *budgeting) {
    lock_acquire(&budgeting->lock);
    struct budgets budgets = budgeting->budgets;
    lock_release(&budgeting->lock);
    return budgets;
}

void budgeting_settle(struct budgeting *budgeting, struct budgets budgets) {
    struct heap_state heap = budgeting_measure(budgeting);
    budgets_settle(&budgets, &heap);
    lock_acquire(&budgeting->lock);
    budgeting->budgets = budgets;
    publish_and_unlock(budgeting);
}

void budgeting_refresh(struct budgeting *budgeting) {
    lock_acquire(&budgeting->lock);
    publish_and_unlock(budgeting);
}

void budgeting_retune(struct budgeting *budgeting, const struct tuning *tuning) {
    lock_acquire(&budgeting->lock);
    enum latency_mode mode = budgeting->tuning.latency_mode;
    budgeting->tuning = *tuning;
    budgeting->tuning.latency_mode = mode;
    lock_release(&budgeting->lock);
    budgeting_settle(budgeting, budgeting_get(budgeting));
}

bool budgeting_set_latency_mode(struct budgeting *budgeting, enum latency_mode mode) {
    lock_acquire(&budgeting->lock);
    bool is_allowed = !budgeting->is_suspended;
    if (!is_allowed || mode == budgeting->tuning.latency_mode) {
        lock_release(&budgeting->lock);
        return is_allowed;
    }
    budgeting->tuning.latency_mode = mode;
    publish_and_unlock(budgeting);
    return true;
}

void budgeting_suspend(struct budgeting *budgeting, bool is_suspended) {
    lock_acquire(&budgeting->lock);
    store_relaxed(&budgeting->is_suspended, is_suspended);
    publish_and_unlock(budgeting);
}

double budgeting_waste(struct budgeting *budgeting) {
    struct heap_state heap = budgeting_measure(budgeting);
    return heap_waste(&heap);
}
