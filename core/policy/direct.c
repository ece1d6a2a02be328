/* See direct.h. */
#include "core/policy/direct.h"

#include "os/arithmetic.h"

/* In a heap that only grows, nothing is to be won from gaps, and the dead would lie between the survivors for
 * good, where copying packs them. The last is the lowest, since it is judged from a sample, and later. */
static const double growing_survival = 0.9, beginning_survival = 0.5, ending_survival = 0.35;

/* If the program stops building, this much of gen2's budget is lost to garbage. */
enum { BUDGET_PER_ALLOWANCE = 4 };

enum { PAUSES_PER_ALTERNATION = 8 };

bool direct_is_allowed(const struct tuning *tuning, const struct budgets *budgets) {
    return tuning->budgets[GEN0].min_yields_to_goal && tuning->budgets[GEN1].min_yields_to_goal &&
           !budgets->was_young_forced && tuning->latency_mode != LATENCY_LOW;
}

bool direct_is_justified(double survival, bool is_direct) {
    return survival >= (is_direct ? ending_survival : beginning_survival);
}

size_t direct_allowance_bytes(const struct budgets *budgets, size_t gap_bytes) {
    return larger(budgets->bytes[GEN2] / BUDGET_PER_ALLOWANCE, gap_bytes + 2 * budgets->old_dead_bytes);
}

/* Gen2 is not compacted meanwhile. It needs that if its gaps are far more than its budget will fill, or
 * have mostly been too small for the program's objects. */
static bool needs_compaction(const struct situation *situation) {
    const struct budgets *budgets = &situation->budgets;
    return situation->old_gap_bytes > excess(budgets->bytes[GEN2] / 2 * 3,
                                             smaller(situation->entered_bytes[GEN2], budgets->bytes[GEN2])) ||
           (situation->is_direct &&
            excess(situation->old_bytes, budgets->old_live_bytes) < situation->entered_bytes[GEN2] / 2);
}

bool direct_is_wanted(const struct situation *situation) {
    const struct tuning *tuning = &situation->tuning;
    const struct budgets *budgets = &situation->budgets;
    bool is_old_due = situation->entered_bytes[GEN2] >= situation->old_trigger_bytes;
    /* New objects' slots are not logged for a compaction, and a sweep may have prepared one. */
    if (!situation->is_direct &&
        (situation->cycle >= CYCLE_SWEEPING || !situation->cycle_takes_written_pages))
        return false;
    if (tuning->alternates_direct)
        return situation->pause_number / PAUSES_PER_ALTERNATION % 2 && tuning->latency_mode != LATENCY_LOW;
    if (!direct_is_allowed(tuning, budgets))
        return false;
    if (situation->is_direct)
        return situation->cycle != CYCLE_IDLE || (is_old_due && !needs_compaction(situation));
    bool is_growing = budgets->old_dead_bytes < budgets->bytes[GEN2] / BUDGET_PER_ALLOWANCE;
    return budgets->is_survival_recent && !needs_compaction(situation) &&
           budgets->survival[GEN0] * budgets->survival[GEN1] >=
               (is_growing ? growing_survival : beginning_survival);
}
