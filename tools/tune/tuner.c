/* See tuner.h. */
#include "tools/tune/tuner.h"

#include "tools/run/statistics.h"

#include <math.h>
#include <stdio.h>

enum knob {
    SERVER,
    CONCURRENT,
    GEN0_SIZE,
    GEN1_SIZE,
    GEN2_SIZE,
    PAUSE_GOAL,
    CONSERVE_MEMORY,
    SOFT_LIMIT,
    ADAPTATION,
    HUGE_PAGES,
    KNOB_COUNT
};
_Static_assert((int)KNOB_COUNT <= (int)MAX_CHANGES, "every knob can be turned at once");

static const char *const knob_names[KNOB_COUNT] = {"Server",         "Concurrent",    "Gen0Size",
                                                   "Gen1Size",       "Gen2Size",      "PauseGoal",
                                                   "ConserveMemory", "HeapSoftLimit", "DynamicAdaptationMode",
                                                   "HugePages"};

enum {
    FOR_TIME = 1 << GOAL_THROUGHPUT,
    FOR_PAUSE = 1 << GOAL_PAUSE,
    FOR_MEMORY = 1 << GOAL_MEMORY,
    FOR_ALL = 7
};

/* The likeliest gains come first, since time may run out. */
static const struct move {
    unsigned goals;
    const char *values[KNOB_COUNT];
    unsigned soft_limit_step; /* from 1: see soft_limit_shares */
} moves[] = {
    {FOR_ALL, .values = {[GEN0_SIZE] = "auto", [GEN1_SIZE] = "auto", [GEN2_SIZE] = "auto"}},
    {FOR_ALL, .values = {[SERVER] = "false", [CONCURRENT] = "true"}},
    {FOR_TIME | FOR_PAUSE, .values = {[SERVER] = "true", [CONCURRENT] = "true"}},
    {FOR_TIME, .values = {[SERVER] = "true", [CONCURRENT] = "false", [PAUSE_GOAL] = "none"}},
    {FOR_TIME, .values = {[SERVER] = "false", [CONCURRENT] = "false", [PAUSE_GOAL] = "none"}},
    {FOR_TIME, .values = {[PAUSE_GOAL] = "none"}},
    {FOR_TIME, .values = {[GEN0_SIZE] = "auto", [GEN1_SIZE] = "auto", [PAUSE_GOAL] = "100ms"}},
    /* With its own higher goal, server mode would lose to workstation mode before a lower one was tried. */
    {FOR_PAUSE, .values = {[SERVER] = "true", [CONCURRENT] = "true", [PAUSE_GOAL] = "10ms"}},
    {FOR_PAUSE, .values = {[GEN0_SIZE] = "auto", [GEN1_SIZE] = "auto", [PAUSE_GOAL] = "3ms"}},
    {FOR_PAUSE, .values = {[GEN0_SIZE] = "auto", [GEN1_SIZE] = "auto", [PAUSE_GOAL] = "1ms"}},
    {FOR_MEMORY, .soft_limit_step = 1},
    {FOR_MEMORY, .soft_limit_step = 2},
    {FOR_MEMORY, .soft_limit_step = 3},
    {FOR_MEMORY, .soft_limit_step = 4},
    {FOR_MEMORY, .values = {[SERVER] = "true", [CONCURRENT] = "true"}},
    {FOR_MEMORY, .values = {[SERVER] = "true", [CONCURRENT] = "false"}},
    {FOR_MEMORY, .values = {[CONSERVE_MEMORY] = "5"}},
    {FOR_MEMORY, .values = {[SERVER] = "false", [CONCURRENT] = "false"}},
    {FOR_MEMORY, .values = {[CONCURRENT] = "false"}},
    {FOR_TIME, .values = {[GEN0_SIZE] = "64MB"}},
    {FOR_TIME, .values = {[GEN0_SIZE] = "256MB"}},
    {FOR_TIME | FOR_MEMORY, .values = {[GEN0_SIZE] = "16MB"}},
    {FOR_TIME | FOR_MEMORY, .values = {[GEN0_SIZE] = "4MB"}},
    {FOR_ALL, .values = {[GEN0_SIZE] = "1MB"}},
    {FOR_PAUSE | FOR_MEMORY, .values = {[GEN0_SIZE] = "256KB"}},
    {FOR_TIME, .values = {[GEN1_SIZE] = "256MB"}},
    {FOR_TIME | FOR_MEMORY, .values = {[GEN1_SIZE] = "16MB"}},
    {FOR_PAUSE | FOR_MEMORY, .values = {[GEN1_SIZE] = "1MB"}},
    {FOR_TIME | FOR_PAUSE, .values = {[GEN2_SIZE] = "1GB"}},
    {FOR_MEMORY, .values = {[GEN2_SIZE] = "128MB"}},
    {FOR_MEMORY, .values = {[GEN2_SIZE] = "32MB"}},
    {FOR_MEMORY, .values = {[GEN2_SIZE] = "8MB"}},
    {FOR_MEMORY, .values = {[CONSERVE_MEMORY] = "9"}},
    {FOR_MEMORY, .values = {[HUGE_PAGES] = "false"}},
    {FOR_TIME, .values = {[HUGE_PAGES] = "true"}},
    {FOR_TIME, .values = {[ADAPTATION] = "0"}},
};

/* Of the memory that the start took. */
static const double soft_limit_shares[SOFT_LIMIT_STEPS] = {0.8, 0.65, 0.5, 0.35};

enum { MOVE_COUNT = sizeof moves / sizeof *moves, MAX_PASSES = 3, MAX_SAMPLES = 16 };

static const double least_gain = 1.04, least_timed_s = 0.05;
/* A candidate is run until this much time has been spent on it, up to QUICK_SAMPLES times. */
static const double quick_samples_s = 1;
enum { QUICK_SAMPLES = 3, CONFIRMING_ROUNDS = 4 };
/* Shorter pauses and less memory are not worth any price in time. */
static const double max_slowdown = 3;
/* Of two that are alike in pauses or memory, the one that takes a third less time wins. */
static const double time_exponent = 0.1;
/* Being 10% over a ceiling counts for more than taking twice as long. */
static const double excess_exponent = 8;

struct candidate {
    const char *values[KNOB_COUNT]; /* NULL: as at the start */
    double costs[MAX_SAMPLES];
    size_t sample_count;
    double elapsed_s; /* of its latest run */
    double figures[TRADED_COUNT][MAX_SAMPLES];
};

struct progress {
    struct search *search;
    struct candidate start, best;
    double spent_s;
    struct blueprint seen[1 + MAX_PASSES * MOVE_COUNT];
};

const char *goal_name(enum goal goal) {
    static const char *const names[GOAL_COUNT] = {"throughput", "pause", "memory"};
    return names[goal];
}

enum metric aim_metric(const struct aim *aim) {
    static const enum metric metrics[GOAL_COUNT] = {METRIC_WALL_S, METRIC_PAUSE_MAX_MS, METRIC_MAX_RSS_MIB};
    return aim->goal == GOAL_THROUGHPUT && aim->is_for_service ? METRIC_REQUESTS_PER_S : metrics[aim->goal];
}

double aim_excess(const struct aim *aim, double pause_max_ms, double max_rss_mib) {
    return (aim->max_pause_ms ? fmax(pause_max_ms / aim->max_pause_ms, 1) : 1) *
           (aim->max_rss_mib ? fmax(max_rss_mib / aim->max_rss_mib, 1) : 1);
}

static struct changes changes_of(const struct candidate *candidate) {
    struct changes changes = {0};
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++)
        if (candidate->values[knob])
            changes.assignments[changes.count++] =
                (struct assignment){knob_names[knob], candidate->values[knob]};
    return changes;
}

static bool resolve(const struct search *search, const struct candidate *candidate,
                    struct blueprint *blueprint) {
    struct changes changes = changes_of(candidate);
    return search->resolve(search->context, &changes, blueprint);
}

static bool act_alike(const struct blueprint *a, const struct blueprint *b) {
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        if (a->tuning.budgets[generation].min_bytes != b->tuning.budgets[generation].min_bytes ||
            a->tuning.budgets[generation].max_bytes != b->tuning.budgets[generation].max_bytes)
            return false;
    return a->fixed.server == b->fixed.server && a->fixed.concurrent == b->fixed.concurrent &&
           pause_goal_in_force_ns(&a->tuning) == pause_goal_in_force_ns(&b->tuning) &&
           a->tuning.conserve_memory == b->tuning.conserve_memory &&
           a->tuning.soft_limit_bytes == b->tuning.soft_limit_bytes &&
           a->tuning.adaptive_nursery_limit == b->tuning.adaptive_nursery_limit &&
           a->fixed.huge_pages == b->fixed.huge_pages;
}

/* ---- Running ---- */

static bool sample(struct progress *progress, struct candidate *candidate, double timeout_s,
                   harrow_error *error) {
    const struct search *search = progress->search;
    struct changes changes = changes_of(candidate);
    struct measurement run;
    bool has_run = search->measure(search->context, &changes, timeout_s, &run, &candidate->elapsed_s, error);
    progress->spent_s += candidate->elapsed_s;
    if (!has_run)
        return false;
    double excess =
        aim_excess(&search->aim, run.metrics[METRIC_PAUSE_MAX_MS], run.metrics[METRIC_MAX_RSS_MIB]);

    if (candidate->sample_count == MAX_SAMPLES)
        return true;
    double time_s = search->aim.is_for_service ? TIMED_REQUESTS / run.metrics[METRIC_REQUESTS_PER_S]
                                               : run.metrics[METRIC_WALL_S];
    candidate->figures[TRADED_TIME][candidate->sample_count] = time_s;
    candidate->figures[TRADED_STALL][candidate->sample_count] = run.metrics[METRIC_STALL_MAX_MS];
    candidate->figures[TRADED_MEMORY][candidate->sample_count] = run.metrics[METRIC_MAX_RSS_MIB];
    double cost = search->aim.goal == GOAL_THROUGHPUT ? fmax(time_s, 1e-6)
                                                      : fmax(run.metrics[aim_metric(&search->aim)], 1e-6) *
                                                            pow(fmax(time_s, least_timed_s), time_exponent);
    candidate->costs[candidate->sample_count++] = cost * pow(excess, excess_exponent);
    return true;
}

static bool sample_quickly(struct progress *progress, struct candidate *candidate, double timeout_s,
                           harrow_error *error) {
    double until_s = progress->spent_s + quick_samples_s;
    for (int i = 0; i < QUICK_SAMPLES && progress->spent_s < until_s; i++)
        if (!sample(progress, candidate, timeout_s, error))
            return false;
    return true;
}

static bool beats(struct candidate *candidate, struct candidate *other) {
    return summarize(candidate->costs, candidate->sample_count).median * least_gain <
           summarize(other->costs, other->sample_count).median;
}

/* A program that ends is held to the same by its time limit. */
static bool serves_too_slowly(const struct progress *progress, const struct candidate *candidate) {
    return progress->search->aim.is_for_service &&
           candidate->figures[TRADED_TIME][0] > max_slowdown * progress->start.figures[TRADED_TIME][0];
}

/* One that looks better has to do so again, beside a new run of the best. */
static bool proves_better(struct progress *progress, struct candidate *candidate) {
    const struct aim *aim = &progress->search->aim;
    bool is_only_time = aim->goal == GOAL_THROUGHPUT && !aim->max_pause_ms && !aim->max_rss_mib;
    double timeout_s =
        1 + (is_only_time ? 1.5 * progress->best.elapsed_s : max_slowdown * progress->start.elapsed_s);
    harrow_error ignored; /* a candidate that fails is just not the winner */
    return sample_quickly(progress, candidate, timeout_s, &ignored) &&
           !serves_too_slowly(progress, candidate) && beats(candidate, &progress->best) &&
           sample(progress, &progress->best, INFINITY, &ignored) &&
           sample(progress, candidate, timeout_s, &ignored) && beats(candidate, &progress->best);
}

/* ---- Searching ---- */

static bool has_time(const struct progress *progress) {
    const struct search *search = progress->search;
    double confirming_s = CONFIRMING_ROUNDS * (progress->start.elapsed_s + progress->best.elapsed_s);
    return progress->spent_s + 3 * progress->best.elapsed_s + fmin(confirming_s, search->time_budget_s / 2) <
               search->time_budget_s &&
           !(search->must_stop && search->must_stop());
}

static bool is_new(struct progress *progress, const struct candidate *candidate) {
    struct blueprint *blueprint = &progress->seen[1 + progress->search->tried_count];
    if (!resolve(progress->search, candidate, blueprint))
        return false;
    for (const struct blueprint *seen = progress->seen; seen < blueprint; seen++)
        if (act_alike(seen, blueprint))
            return false;
    progress->search->tried_count++;
    return true;
}

static void drop_idle_changes(const struct search *search, struct candidate *candidate) {
    struct blueprint with, without;
    for (enum knob knob = 0; knob < KNOB_COUNT && resolve(search, candidate, &with); knob++) {
        const char *value = candidate->values[knob];
        candidate->values[knob] = NULL;
        if (!resolve(search, candidate, &without) || !act_alike(&with, &without))
            candidate->values[knob] = value;
    }
}

/* Within the noise. */
static bool is_no_worse(const struct trade_off *one, const struct trade_off *other) {
    for (size_t i = 0; i < TRADED_COUNT; i++)
        if (one->figures[i] > other->figures[i] * least_gain)
            return false;
    return true;
}

static void note_trade_off(struct search *search, struct candidate *candidate) {
    if (!candidate->sample_count)
        return;
    struct trade_off offer = {.changes = changes_of(candidate)};
    for (size_t i = 0; i < TRADED_COUNT; i++)
        offer.figures[i] = summarize(candidate->figures[i], candidate->sample_count).median;
    size_t kept = 0;
    for (size_t i = 0; i < search->trade_off_count; i++)
        if (is_no_worse(&search->trade_offs[i], &offer))
            return;
    for (size_t i = 0; i < search->trade_off_count; i++)
        if (!is_no_worse(&offer, &search->trade_offs[i]))
            search->trade_offs[kept++] = search->trade_offs[i];
    if (kept < MAX_TRADE_OFFS)
        search->trade_offs[kept++] = offer;
    search->trade_off_count = kept;
}

static void try_moves(struct progress *progress) {
    const struct aim *aim = &progress->search->aim;
    unsigned goals =
        1u << aim->goal | (aim->max_pause_ms ? FOR_PAUSE : 0) | (aim->max_rss_mib ? FOR_MEMORY : 0);
    for (const struct move *move = moves; move < moves + MOVE_COUNT && has_time(progress); move++) {
        struct candidate candidate = {0};
        for (enum knob knob = 0; knob < KNOB_COUNT; knob++)
            candidate.values[knob] = move->values[knob] ? move->values[knob] : progress->best.values[knob];
        if (move->soft_limit_step)
            candidate.values[SOFT_LIMIT] = progress->search->soft_limits[move->soft_limit_step - 1];
        if (!(move->goals & goals) || !is_new(progress, &candidate))
            continue;
        if (proves_better(progress, &candidate))
            progress->best = candidate;
        drop_idle_changes(progress->search, &candidate);
        note_trade_off(progress->search, &candidate);
    }
}

bool tuner_search(struct search *search, harrow_error *error) {
    struct progress progress = {.search = search};
    search->tried_count = 0;
    resolve(search, &progress.start, progress.seen);
    if (!sample_quickly(&progress, &progress.start, INFINITY, error))
        return false;
    progress.best = progress.start;
    search->trade_off_count = 0;
    note_trade_off(search, &progress.start);
    for (size_t i = 0; i < SOFT_LIMIT_STEPS; i++)
        (void)snprintf(search->soft_limits[i], sizeof search->soft_limits[i], "%.0fMB",
                       ceil(soft_limit_shares[i] * search->trade_offs[0].figures[TRADED_MEMORY]));
    /* A pass after one that changed nothing finds nothing new to run. */
    for (int pass = 0; pass < MAX_PASSES; pass++)
        try_moves(&progress);
    drop_idle_changes(search, &progress.best);
    search->best = changes_of(&progress.best);
    return true;
}
