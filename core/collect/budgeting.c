/* See budgeting.h. */
#include "core/collect/budgeting.h"

#include "core/heap/room.h"
#include "core/policy/compaction.h"
#include "core/policy/memory_goal.h"
#include "core/policy/pacer.h"

static size_t old_trigger_bytes(const struct budgeting *budgeting) {
    enum cycle_state state = space_cycle_state(budgeting->space);
    if (budgeting->is_suspended || cycle_is_collecting(state) ||
        (cycle_is_compacting(state) && !load_relaxed(&budgeting->has_compacted)) ||
        budgeting->tuning.latency_mode == LATENCY_LOW)
        return SIZE_MAX;
    /* Compaction that has not ended when the whole budget is spent gives way to the next cycle, but only once
     * it has emptied something. */
    if (cycle_is_compacting(state))
        return budgeting->budgets.bytes[GEN2];
    return pacer_trigger_bytes(budgeting->budgets.bytes[GEN2], budgeting->budgets.head_start_bytes);
}

static void publish_and_unlock(struct budgeting *budgeting) {
    require_locked(&budgeting->lock);
    bool is_suspended = budgeting->is_suspended;
    unsigned count =
        is_suspended ? budgeting->space->nursery_places.count : budgeting->budgets.nurseries.in_use;
    store_relaxed(&budgeting->space->gen0.budget_bytes,
                  is_suspended ? SIZE_MAX : larger(budgeting->budgets.bytes[GEN0], 1));
    store_relaxed(&budgeting->space->nurseries_in_use, count);
    store_relaxed(&budgeting->old_trigger_bytes, old_trigger_bytes(budgeting));
    store_relaxed(&budgeting->direct_limit_bytes, space_cycle_state(budgeting->space) == CYCLE_IDLE
                                                      ? budgeting->budgets.direct_limit_bytes
                                                      : SIZE_MAX);
    store_release(&budgeting->epoch, budgeting->epoch + 1);
    lock_release(&budgeting->lock);
}

void budgeting_init(struct budgeting *budgeting, struct space *space, const struct tuning *tuning) {
    *budgeting = (struct budgeting){.space = space, .tuning = *tuning};
    struct budget_context context = budgeting_context(budgeting);
    budgeting_set(budgeting, budgets_initial(&context));
}

struct tuning budgeting_tuning(struct budgeting *budgeting) {
    lock_acquire(&budgeting->lock);
    struct tuning tuning = budgeting->tuning;
    lock_release(&budgeting->lock);
    return tuning;
}

static size_t soft_limit_bytes(const struct space *space, const struct tuning *tuning) {
    size_t outside_bytes = load_relaxed(&space->account.outside_limit_bytes);
    return smaller(tuning->soft_limit_bytes ? tuning->soft_limit_bytes : SIZE_MAX,
                   outside_bytes ? outside_bytes : SIZE_MAX);
}

size_t budgeting_soft_limit_bytes(struct budgeting *budgeting) {
    struct tuning tuning = budgeting_tuning(budgeting);
    return soft_limit_bytes(budgeting->space, &tuning);
}

static struct budget_context context_under(const struct space *space, const struct tuning *tuning) {
    size_t limit_bytes = soft_limit_bytes(space, tuning),
           soft_room_bytes = room_under_bytes(space, limit_bytes);
    size_t granted_room_bytes =
        goal_room_bytes(room_bytes(space), soft_room_bytes, space_old_footprint_bytes(space),
                        space_entered_bytes(space, GEN2));
    size_t borrowed_bytes = excess(granted_room_bytes, soft_room_bytes) +
                            excess(load_relaxed(&space->account.committed_bytes), limit_bytes);
    return (struct budget_context){.tuning = *tuning,
                                   .nursery_count = space->nursery_places.count,
                                   .room_bytes = granted_room_bytes,
                                   .region_bytes = REGION_BYTES,
                                   .old_footprint_bytes = space_old_footprint_bytes(space),
                                   .old_gap_bytes = room_in_old_gaps_bytes(space),
                                   .borrowed_bytes = borrowed_bytes,
                                   .is_direct = space->is_direct,
                                   .old_entered_bytes = space_entered_bytes(space, GEN2)};
}

struct budget_context budgeting_context(struct budgeting *budgeting) {
    struct tuning tuning = budgeting_tuning(budgeting);
    return context_under(budgeting->space, &tuning);
}

struct budgets budgeting_get(struct budgeting *budgeting) {
    lock_acquire(&budgeting->lock);
    struct budgets budgets = budgeting->budgets;
    lock_release(&budgeting->lock);
    return budgets;
}

void budgeting_set(struct budgeting *budgeting, struct budgets budgets) {
    lock_acquire(&budgeting->lock);
    budgeting->budgets = budgets;
    publish_and_unlock(budgeting);
}

void budgeting_refresh(struct budgeting *budgeting) {
    lock_acquire(&budgeting->lock);
    publish_and_unlock(budgeting);
}

void budgeting_retune(struct budgeting *budgeting, const struct tuning *tuning) {
    struct budget_context context = context_under(budgeting->space, tuning);
    lock_acquire(&budgeting->lock);
    context.tuning.latency_mode = budgeting->tuning.latency_mode;
    budgeting->tuning = context.tuning;
    budgeting->budgets = budgets_retuned(budgeting->budgets, &context);
    publish_and_unlock(budgeting);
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

unsigned budgeting_strictness(struct budgeting *budgeting) {
    struct budget_context context = budgeting_context(budgeting);
    return choose_strictness(context.tuning.conserve_memory, context.room_bytes,
                             load_relaxed(&budgeting->space->totals.footprint_bytes[AREA_GEN2]));
}
