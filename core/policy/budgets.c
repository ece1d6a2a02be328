/* See budgets.h. */
#include "core/policy/budgets.h"

#include "core/policy/pacer.h"

#include <math.h>

/* The price of memory: a heap that is so many percent larger must save one percent of the time. */
static const double workstation_price = 1.6;
static const double server_price = 7;
/* Gen0 is free while it fits the cache, and past that slows the program by so much. Virtual machines report
 * caches that they share with strangers, or none. */
static const double uncached_slowdown = 0.15;
static const double least_cached_bytes = 1 << 20;
static const double most_cached_bytes = 8 << 20;
/* Survival can jump, and buffers can give way to small objects, so a pause plans for at least this much. */
static const double least_planned_survival = 0.08;

/* Direct allocation saves copying each survivor twice. But each object that dies must be collected in gen2,
 * and spoils the cache for its neighbours, which costs about as much. So half must survive. */
static const double dead_per_survivor_cost = 1;

bool direct_pays(double survival, double weight) {
    return survival * weight >= (1 - survival) * dead_per_survivor_cost;
}

/* The square-root rule. Let d be the bytes that the program adds in the time that a collection takes. With a
 * budget B, collecting costs d/B of the time, and the memory is worth B/(price x heap) of it. The sum is
 * least at B = sqrt(price x heap x d). Take a heap of 100 MB in server mode. If 2 GB enter each second and a
 * collection takes 2 ms, d is 4 MB and B is 53. B is at most the heap, but a server's gen0 may be more. */
static double priced(const struct tuning *tuning, enum generation gen, double live_bytes, unsigned nurseries,
                     double d) {
    double heap_bytes = live_bytes + own_share(tuning, program_bytes) * pairs_of(nurseries);
    double bytes = sqrt((tuning->is_server ? server_price : workstation_price) * heap_bytes * fmax(d, 0));
    double extra_bytes = tuning->is_server && gen == GEN0 ? fmin(2 * live_bytes, heap_bytes) : 0;
    return fmin(bytes, heap_bytes + extra_bytes) * (1 - tuning->conserve_memory / 10.0);
}

/* No budget can shorten the fixed part, so where that is long a smaller one would only add pauses. The rest
 * may then take as long again. With a goal of 10 ms, a fixed part of 1 and 0.2 ns a byte, it is 15 MB. */
double pause_bytes(const struct budgets *budgets, const struct tuning *tuning, enum generation gen,
                   double pairs) {
    double fixed_ns = budgets->costs.of[COST_PAUSE] + predict_ns(budgets->costs, budgets->referrers[GEN0]);
    double ns = fmax(planned_ns(pause_goal_in_force_ns(tuning)) - fixed_ns, fixed_ns) / 2 -
                (gen == GEN1 ? predict_ns(budgets->costs, budgets->referrers[GEN1]) : 0);
    double byte_ns = predict_ns(budgets->costs, budgets->per_byte[gen]) / (gen == GEN0 ? budgets->halves : 1);
    double bytes = ns / fmax(byte_ns, least_planned_survival * fmax(budgets->costs.of[COST_COPY], 1) / pairs);
    double least_bytes = (double)(tuning->budgets[gen].min_bytes * tuning->nursery_count);
    return fmax(bytes, gen == GEN0 ? fmax(least_bytes, least_work_bytes) : least_bytes);
}

static void learn_costs(struct budgets *budgets, const struct young_outcome *seen, size_t survived_bytes) {
    struct effort *costs = &budgets->costs, handles = {{[COST_HANDLE] = (double)seen->handles}};
    struct effort copies = {{0, (double)seen->cards, 0, (double)survived_bytes, (double)seen->moved_bytes}};
    double known_ns = costs->of[COST_PAUSE], fixed_ns = costs_learn(costs, copies, (double)seen->copy_ns);
    fixed_ns += costs_learn(costs, handles, (double)seen->handle_ns) + (double)seen->fixed_ns;
    costs->of[COST_PAUSE] = next_estimate(known_ns ? known_ns : fixed_ns, fixed_ns, 0);
    budgets->root_work_ns = (double)seen->root_work_ns;
    /* Short pauses are seldom descheduled, and then by far, so one sample is believed only in part. */
    uint64_t own_ns = seen->copy_ns + seen->handle_ns + seen->fixed_ns + seen->fault_ns;
    double slowdown = next_estimate(budgets->slowdown, (double)seen->pause_ns / (double)own_ns, 1);
    budgets->slowdown = sqrt(budgets->slowdown * slowdown);
}

/* Pins, and cards that are dirty every time, are met however small gen0 is, so they must not shrink it. What
 * reaches gen2 anyway, or survives for its finalizer, does so at any size, so must not grow a budget. */
static void learn_generation(struct budgets *budgets, const struct heap_state *heap,
                             const struct young_outcome *seen, enum generation gen) {
    const struct tuning *tuning = &heap->tuning;
    unsigned busy = (unsigned)smaller(seen->busy_threads, tuning->nursery_count);
    double bytes = (double)seen->condemned_bytes[gen], *per_byte = budgets->per_byte[gen].of;
    size_t survived_bytes = excess(seen->survived_bytes[gen], gen == GEN0 ? seen->lingering_bytes : 0);
    budgets->survival[gen] = fmin((double)survived_bytes / bytes, 1);
    budgets->is_survival_recent[gen] = (double)seen->revived_bytes < usual_waste * (double)survived_bytes;
    per_byte[COST_COPY] = next_estimate(per_byte[COST_COPY], budgets->survival[gen], 1);
    struct effort work = seen->generation == GEN1 ? budgets->referrers[GEN1] : (struct effort){{0}};
    if (gen == GEN0 && seen->fixed_ns && !seen->moved_bytes) {
        /* Gen1's cards recur too. Gen0's cannot be told from them, but those that it leaves were its own. */
        double recurring = (double)seen->recurring_cards - work.of[COST_CARD];
        double cards = fmax((double)seen->cards - work.of[COST_CARD], (double)seen->left_cards);
        work = (struct effort){{1, cards, fmax((double)seen->handles - work.of[COST_HANDLE], 0)}};
        double *lasting = budgets->referrers[GEN0].of;
        lasting[COST_CARD] = is_sparse(recurring / (cards + 1), usual_waste) ? 0 : recurring; /* by chance */
        lasting[COST_HANDLE] = (double)seen->lingering_pins;
        for (enum cost cost = COST_CARD; cost <= COST_HANDLE; cost++)
            per_byte[cost] = next_estimate(per_byte[cost], fmax(work.of[cost] - lasting[cost], 0) / bytes, 1);
    }
    work.of[COST_COPY] = (double)survived_bytes;

    double running_ns = (double)excess(seen->ended_ns - seen->pause_ns, budgets->collected_ns[gen]);
    double old_bytes = (double)heap->old_bytes, inflow = bytes * budgets->slowdown / fmax(running_ns, 1);
    double free_bytes = gen == GEN0 ? least_budget_bytes(tuning, GEN0) * budgets->nurseries : 0;
    double lasting_share = budgets->survival[GEN0] * budgets->per_byte[GEN1].of[COST_COPY];
    double saved = budgets->favours_direct ? 0 : 1 - lasting_share - (double)seen->revived_bytes / bytes;
    double d = inflow * predict_ns(budgets->costs, work) * saved - uncached_slowdown * free_bytes;
    budgets->priced_bytes[gen] =
        next_estimate(budgets->priced_bytes[gen], priced(tuning, gen, old_bytes, busy, d), bytes);
    /* Each busy thread gets a nursery, if the load would pay for that even with short pauses. */
    double paid_for = priced(tuning, gen, old_bytes, busy, inflow * least_work_bytes) / least_cached_bytes;
    if (gen == GEN0)
        budgets->busy_threads =
            next_estimate(budgets->busy_threads, fmin(seen->busy_threads, paid_for), INFINITY);
}

void budgets_learn_young(struct budgets *budgets, const struct heap_state *heap,
                         const struct young_outcome *seen) {
    size_t survived_bytes = seen->survived_bytes[GEN0] + seen->survived_bytes[GEN1];
    budgets->was_young_forced |= seen->is_forced;
    budgets->is_survival_recent[GEN0] &= !heap->is_direct;
    if (heap->is_direct && survived_bytes) /* it begins */
        budgets->direct_since_bytes = heap->entered_bytes[GEN2];
    if (seen->fixed_ns)
        learn_costs(budgets, seen, survived_bytes);
    for (enum generation gen = GEN0; gen <= seen->generation; gen++) {
        /* A collection that came early says little about the program. */
        double due_bytes = fmin((double)budgets->bytes[gen], pause_bytes(budgets, &heap->tuning, gen, 1));
        if (!seen->is_untraced && (double)seen->condemned_bytes[gen] > due_bytes * least_room_share)
            learn_generation(budgets, heap, seen, gen);
        budgets->collected_ns[gen] = seen->ended_ns;
        budgets->pin_room.bytes[gen] = seen->pin_room.bytes[gen];
    }
    double recent_bytes = program_bytes / 2 * pairs_of(fmin(seen->busy_threads, heap->tuning.nursery_count));
    double weight = seen->is_untraced ? 0 : fmin((double)seen->condemned_bytes[GEN0] / recent_bytes, 1);
    double rise = budgets->survival[GEN0] * budgets->survival[GEN1] - budgets->tenuring;
    budgets->tenuring += fmin(rise, rise * weight); /* one tall tree is no trend, but one fall is */
    if (seen->generation == GEN1)
        budgets->referrers[GEN1] = (struct effort){{0}};
    budgets->referrers[GEN1].of[COST_CARD] += (double)seen->left_cards;
    budgets->referrers[GEN1].of[COST_HANDLE] += (double)seen->left_handles;
}

/* A cycle also tells what blocking would cost, or a heap that once outgrew that would never block again. A
 * team cannot share a list, so it is anything from a worker's part of the marking to as long as it took. */
void budgets_learn_old(struct budgets *budgets, const struct tuning *tuning, const struct old_outcome *seen) {
    size_t traced_bytes = excess(seen->live_bytes, seen->born_marked_bytes);
    double traceable = (double)seen->traceable_bytes, workers = fmax(seen->cycle_workers, 1);
    double marked_bytes = (double)traced_bytes * fmin(traceable / (double)(seen->condemned_bytes + 1), 1);
    double *costs = budgets->costs.of, mark_ns = (double)seen->tracing_ns / (marked_bytes + 1);
    if (marked_bytes >= least_work_bytes)
        costs[COST_MARK] = fmax(fmin(costs[COST_MARK], mark_ns / fmax(seen->sharers, 1)), mark_ns / workers);
    if (marked_bytes >= least_work_bytes && seen->cycle_workers)
        costs[COST_CYCLE] = (double)seen->work_ns / traceable;
    /* What was revived is about to be freed. Counted as alive, garbage would enlarge the next budget. */
    double lasting_bytes = (double)excess(traced_bytes, seen->revived_bytes);
    double interval_ns = (double)excess(seen->ended_ns, budgets->collected_ns[GEN2]);
    double held_ns = (double)seen->held_ns / (seen->cycle_workers ? fmax(budgets->busy_threads, 1) : 1);
    double d = (double)seen->entered_bytes / fmax(interval_ns - held_ns, least_work_bytes) *
               (double)seen->work_ns / workers * budgets->slowdown;
    budgets->priced_bytes[GEN2] = fmax(priced(tuning, GEN2, lasting_bytes, budgets->nurseries, d),
                                       lasting_bytes * tolerated_waste(tuning->conserve_memory, SIZE_MAX, 0));
    budgets->collected_ns[GEN2] = seen->ended_ns;
    budgets->marker_bytes = seen->cycle_workers ? pacer_marker_bytes(budgets->marker_bytes, seen) : 0;
    budgets->old_live_bytes = seen->live_bytes;
    budgets->old_dead_bytes = excess(seen->condemned_bytes, seen->live_bytes);
    budgets->is_compaction_put_off = seen->is_compaction_put_off;
    budgets->direct_since_bytes = budgets->is_survival_recent[GEN1] = 0;
}

size_t heap_room_bytes(const struct heap_state *heap) {
    double soft_bytes = fmax(heap->soft_room_bytes, least_room_bytes(heap->old_footprint_bytes));
    return (size_t)fmin(heap->hard_room_bytes, soft_bytes);
}

double heap_waste(const struct heap_state *heap) {
    return tolerated_waste(heap->tuning.conserve_memory, heap_room_bytes(heap), heap->old_footprint_bytes);
}

double least_budget_bytes(const struct tuning *tuning, enum generation gen) {
    const double whole[] = {fmin((double)tuning->cache_bytes / 2, most_cached_bytes), 0, program_bytes / 2};
    double bytes = fmax(own_share(tuning, whole[gen]), least_cached_bytes);
    bytes /= gen == GEN2 ? tuning->nursery_count : 1;
    struct budget_bounds bounds = tuning->budgets[gen];
    return bounds.min_bytes ? (double)bounds.min_bytes : fmin(bytes, (double)bounds.max_bytes);
}

/* The heap goal is the live bytes and the budgets together. If a limit is lower, all budgets shrink by one
 * factor, as at a higher price. The young ones count twice, for copies of their survivors, and need whole
 * regions, which pins may then hold. Budgets of 50, 50 and 200 MB are halved if 200 are spare. */
static void fit_into_limits(struct budgets *budgets, const struct heap_state *heap, const double *bytes) {
    double gen1_bytes = (double)heap->young_bytes[GEN1];
    double room_bytes = (double)heap_room_bytes(heap) + gen1_bytes;
    double used_bytes = gen1_bytes + (double)(heap->old_gap_bytes + heap->entered_bytes[GEN2]);
    double soft_bytes = fmax(heap->soft_room_bytes + used_bytes, least_room_bytes(budgets->old_live_bytes));
    double spare_bytes = fmin(heap->hard_room_bytes + used_bytes, soft_bytes) * (1 - LEAST_WASTE) + 1;
    double young_bytes = 2 * (fmin(bytes[GEN0], spare_bytes) + fmin(bytes[GEN1], spare_bytes));
    room_bytes = fmin(room_bytes, usual_waste * (room_bytes + (double)heap->old_footprint_bytes));
    for (enum generation gen = GEN0; gen <= GEN2; gen++) {
        bool has_all = gen == GEN2 && (heap->is_direct || budgets->favours_direct);
        double factor = spare_bytes / (fmin(bytes[GEN2], spare_bytes) + (has_all ? 0 : young_bytes));
        factor = gen == GEN2 ? factor : fmin(factor, room_bytes / young_bytes);
        double fitted = fmin(bytes[gen], fmax(fmin(bytes[gen], spare_bytes) * factor, least_work_bytes));
        bool is_fixed = heap->tuning.budgets[gen].min_bytes == heap->tuning.budgets[gen].max_bytes;
        budgets->bytes[gen] = (size_t)(is_fixed ? bytes[gen] : fitted);
    }
}

/* Gen0 has half of a pause, and gen1 or a compaction step the other. Gen1 holds gen0's last survivors, so if
 * 60% of them survive again gen0 may have 1/1.6 of the pause. But if the goal holds gen0 down, gen1 may be
 * too small for much to die in it. Gen0's survivors then skip it, and gen0 has all of the pause. */
void budgets_settle(struct budgets *budgets, const struct heap_state *heap) {
    const struct tuning *tuning = &heap->tuning;
    const struct budget_bounds *bounds = tuning->budgets;
    unsigned most = tuning->adaptive_nursery_limit, all = tuning->nursery_count;
    budgets->nurseries = most ? (unsigned)fmin(fmax(round(budgets->busy_threads), 1), most) : all;
    double bytes[GENERATION_COUNT], pairs = pairs_of(budgets->nurseries);
    for (enum generation gen = GEN0; gen <= GEN2; gen++) {
        double count = gen == GEN2 || bounds[gen].min_bytes ? all : budgets->nurseries;
        double least_count = gen == GEN2 && !bounds[gen].min_bytes ? count * pairs : count;
        bytes[gen] = fmax(budgets->priced_bytes[gen], least_budget_bytes(tuning, gen) * least_count);
        bytes[gen] = fmin(bytes[gen], (double)bounds[gen].max_bytes * count);
    }
    double again = heap->is_compacting ? 1 : fmax(budgets->per_byte[GEN1].of[COST_COPY], usual_waste);
    budgets->halves = 2 / (1 + again);
    budgets->may_promote_early = !bounds[GEN0].min_bytes && !bounds[GEN1].min_bytes &&
                                 !budgets->was_young_forced && tuning->latency_mode != LATENCY_LOW;
    bool is_futile = budgets->is_survival_recent[GEN1] && !is_sparse(budgets->survival[GEN1], usual_waste);
    budgets->is_goal_bound = bytes[GEN0] > pause_bytes(budgets, tuning, GEN0, pairs);
    budgets->skips_gen1 =
        budgets->may_promote_early && budgets->is_goal_bound && (is_futile || heap->is_compacting);
    if (budgets->skips_gen1 && !heap->young_bytes[GEN1] && !heap->is_compacting)
        budgets->halves = 2;
    bytes[GEN0] = fmin(bytes[GEN0], pause_bytes(budgets, tuning, GEN0, pairs));
    fit_into_limits(budgets, heap, bytes);
    /* In a heap that only grows, the dead would lie between the survivors for good. */
    budgets->must_fill_gaps = budgets->may_promote_early && budgets->stuck_gap_bytes > budgets->bytes[GEN2];
    budgets->is_growing = !budgets->must_fill_gaps &&
                          (double)budgets->old_dead_bytes < usual_waste * (double)budgets->bytes[GEN2];
    budgets->favours_direct = budgets->may_promote_early &&
                              direct_pays(budgets->tenuring, budgets->is_growing ? least_room_share : 1);
    budgets->head_start_bytes = pacer_head_start_bytes(budgets);
    /* Regions that are promoted in place are lost to a young generation until gen2 is collected. */
    for (enum generation gen = GEN0; gen < GEN2; gen++)
        budgets->wanted_pin_room.bytes[gen] =
            excess(budgets->bytes[gen] + budgets->bytes[GEN2] / 2, budgets->pin_room.bytes[gen]);
}
