/* Findings about event logs: see findings.h. Advice starts from the settings that the log records, so that it
 * moves them the right way and stays within the limit. tests/cli/advice_sim_test.py takes each kind of it. */
#include "tools/report/findings.h"

#include "tools/report/finding.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <math.h>

/* Below these, a change would not be worth the trouble. */
static const double heavy_percent = 20, long_pause_ms = 20, notable_waste_mib = 16;
/* A setting is moved by this factor, since a smaller step would be lost in the noise of most machines. */
static const double step = 4;
/* Stopping the threads and walking their roots can take this long by itself. */
static const double least_goal_ms = 1;
/* Even if all of a young budget under this survives, the pause is short. */
static const double least_pausing_budget_mib = 1;
/* It takes so many collections to learn the costs of gen0 and gen1. */
static const double unlearnt_collections = 3;
/* Server mode has a heap for each processor, but only one for so much of a hard limit. */
static const double mib_per_heap = 16;

static double percent_of_run(const struct log_summary *log, double duration_ms) {
    return log->duration_ms > 0 ? 100 * duration_ms / log->duration_ms : 0;
}

static void check_debugging_aids(struct sink sink, const struct log_summary *log) {
    if (percent_of_run(log, log->phase_ms[PHASE_VERIFY]) >= notable_percent)
        find(sink, &(struct advice){"wall_s", {"Verify=false"}}, "Checking the heap took %.0f%% of the run.",
             percent_of_run(log, log->phase_ms[PHASE_VERIFY]));
    if (log->reasons[REASON_STRESS].collections)
        find(sink, &(struct advice){"wall_s", {"Stress=off"}},
             "The Stress setting forced collections, so these figures are not the program's own.");
}

/* ---- Time ---- */

/* The collections that a generation's budget called for. */
struct spending {
    enum generation generation;
    double percent, collections;
    double budget_mib; /* for each heap, on average */
};

/* Every young collection begins with gen0's budget spent, whether or not it takes in gen1 too. */
static struct spending spending_of(const struct log_summary *log, enum generation generation) {
    const struct budget_total *total = &log->budgets[generation];
    double collections = (double)total->collections;
    return (struct spending){generation, percent_of_run(log, total->pause_ms), collections,
                             total->budget_mib / fmax(collections, 1)};
}

/* Whether a size or a maximum keeps the budget from adapting. Without settings, the sign is that it never
 * moved. */
static bool is_capped(const struct log_summary *log, struct spending spending) {
    return log->settings.are_known
               ? spending.budget_mib >= 0.9 * log->settings.max_budget_mib[spending.generation]
               : !log->budgets[spending.generation].has_moved;
}

/* The lower one; or INFINITY. */
static double limit_mib(const struct logged_settings *settings) {
    return fmin(settings->hard_limit_mib ? settings->hard_limit_mib : INFINITY,
                settings->soft_limit_mib ? settings->soft_limit_mib : INFINITY);
}

/* What to raise a budget to, for each heap, or 0 if twice its size does not fit under `under_mib`. All three
 * must fit beside what is alive, and the young ones need as much again for copies of their survivors. */
static double larger_budget_mib(const struct log_summary *log, struct spending spent, double under_mib) {
    static const double least_mib[GENERATION_COUNT] = {8, 16, 32};
    /* A higher limit may bring more server heaps. */
    double heaps = fmax(fmax(log->heaps, 1), log->server && under_mib > limit_mib(&log->settings)
                                                 ? fmin(log->settings.processors, under_mib / mib_per_heap)
                                                 : 0);
    double fitting_mib =
        floor(fmax(under_mib - log->most_kept_mib, 0) / heaps / (spent.generation == GEN2 ? 2 : 8));
    if (fitting_mib < 2 * spent.budget_mib)
        return 0;
    return fmin(fmax(exp2(round(log2(step * spent.budget_mib))), least_mib[spent.generation]), fitting_mib);
}

static bool has_room_to_double(const struct log_summary *log, struct spending spent) {
    return larger_budget_mib(log, spent, limit_mib(&log->settings)) > 0;
}

/* `spent` is the budget that needs the room, if any does. */
static void advise_higher_limit(struct sink sink, const struct log_summary *log, struct spending spent) {
    const struct logged_settings *settings = &log->settings;
    bool ran_out = log->reasons[REASON_NO_MEMORY].collections;
    /* Only a hard limit can run out, and a soft one may lie below what is alive. */
    double low_mib = ran_out ? settings->hard_limit_mib : limit_mib(settings);
    double higher_mib = ceil(2 * fmax(low_mib ? low_mib : log->peak_committed_mib, log->most_kept_mib));
    double paused_percent = percent_of_run(log, log_summary_paused_ms(log));
    struct advice advice = {.improves = paused_percent >= notable_percent ? "pause_total_ms" : NULL};
    if (!settings->are_known || (settings->hard_limit_mib && settings->hard_limit_mib < higher_mib))
        advise(&advice, "HeapHardLimit=%.0fMB", higher_mib);
    if (settings->soft_limit_mib && settings->soft_limit_mib < higher_mib)
        advise(&advice, "HeapSoftLimit=%.0fMB", higher_mib);
    /* A budget that is capped does not grow into the room by itself. */
    bool is_held = spent.collections && is_capped(log, spent);
    if (is_held && larger_budget_mib(log, spent, higher_mib))
        advise(&advice, "Gen%dSize=%.0fMB", spent.generation, larger_budget_mib(log, spent, higher_mib));
    if (ran_out)
        find(sink, &advice,
             "The heap ran out of room, with up to %.0f MiB committed, and spent %.1f%% of the run making "
             "more.",
             log->peak_committed_mib, percent_of_run(log, log->reasons[REASON_NO_MEMORY].pause_ms));
    else
        find(sink, is_held && !larger_budget_mib(log, spent, higher_mib) ? NULL : &advice,
             "Pauses took %.0f%% of the run, and the limit of %.0f MiB leaves no room for larger budgets.",
             paused_percent, limit_mib(settings));
}

static void advise_higher_goal(struct sink sink, const struct log_summary *log, struct spending young) {
    struct advice advice = {.improves = "pause_total_ms"};
    if (log->settings.pause_goal_ms)
        advise(&advice, "PauseGoal=%.0fms", ceil(step * log->settings.pause_goal_ms));
    find(sink, &advice,
         "%.0f%% of the run went to young collections that the pause goal kept small, at %.1f ms each. A "
         "higher goal makes them "
         "rarer, for more memory and longer pauses.",
         young.percent, log->budgets[GEN0].pause_ms / young.collections);
}

static void advise_larger_budget(struct sink sink, const struct log_summary *log, struct spending spent) {
    bool is_for_large = spent.generation == GEN2 &&
                        2 * log->reasons[REASON_LARGE_ALLOCATION].pause_ms > log->budgets[GEN2].pause_ms;
    struct advice advice = {.improves = "pause_total_ms"};
    advise(&advice, "Gen%dSize=%.0fMB", spent.generation,
           larger_budget_mib(log, spent, limit_mib(&log->settings)));
    find(sink, &advice,
         "%.0f%% of the run went to collections that began when %s used up gen%d's budget, on average %.*f "
         "MiB a heap. "
         "A larger one makes them rarer, for more memory and longer pauses.%s",
         spent.percent, is_for_large ? "large objects" : "the program", spent.generation,
         spent.budget_mib < 10 ? 2 : 0, spent.budget_mib,
         log->settings.are_known
             ? ""
             : " The log does not record a limit, so see that this fits any that you have.");
}

/* Whether a larger budget would save enough. One that adapts has been weighed against memory already. */
static bool is_too_small(const struct log_summary *log, struct spending spent) {
    static const double ample_mib[GENERATION_COUNT] = {64, 128, 2048};
    if (spent.percent < notable_percent || spent.budget_mib >= ample_mib[spent.generation])
        return false;
    /* Unless most young collections take it in, what they spend is gen0's. */
    if (spent.generation == GEN1)
        return is_capped(log, spent) && 2 * spent.collections > spending_of(log, GEN0).collections;
    if (is_capped(log, spent))
        return true;
    if (spent.generation == GEN2) /* which would take all that a limit leaves */
        return !has_room_to_double(log, spent) && log->peak_committed_mib >= 0.75 * limit_mib(&log->settings);
    /* A larger gen0 gives objects time to die. It saves nothing on those that go on to gen2 anyway. */
    double lasting_share = fmin(log->tenured_mib / fmax(log->gen0_survived_mib, 1), 1);
    return spent.percent * (1 - lasting_share) >=
           (has_room_to_double(log, spent) ? heavy_percent : notable_percent);
}

/* One budget at a time, since a generation that is too small passes its garbage on and makes the next look
 * small too. One that the user has capped comes first, and then the costliest. Returns no collections if none
 * is. */
static struct spending budget_to_raise(const struct log_summary *log) {
    struct spending chosen = {0};
    bool is_chosen_capped = false;
    for (enum generation generation = GEN0; generation <= GEN2; generation++) {
        struct spending spent = spending_of(log, generation);
        if (is_too_small(log, spent) &&
            (is_capped(log, spent) == is_chosen_capped ? spent.percent > chosen.percent
                                                       : is_capped(log, spent)))
            chosen = spent, is_chosen_capped = is_capped(log, spent);
    }
    return chosen;
}

static void check_budgets(struct sink sink, const struct log_summary *log) {
    struct spending spent = budget_to_raise(log);
    if (log->reasons[REASON_NO_MEMORY].collections || (spent.collections && !has_room_to_double(log, spent)))
        advise_higher_limit(sink, log, spent);
    else if (!spent.collections || log->reasons[REASON_MEMORY_LOAD].collections)
        return;
    else if (spent.generation == GEN0 && 2 * (double)log->goal_bound_collections > spent.collections)
        advise_higher_goal(sink, log, spent);
    else
        advise_larger_budget(sink, log, spent);
}

static void check_throughput(struct sink sink, const struct log_summary *log) {
    const double least_shared_pause_ms = 1;
    double induced_percent = percent_of_run(log, log->reasons[REASON_INDUCED].pause_ms);
    if (induced_percent >= notable_percent)
        find(sink, NULL,
             "%.0f%% of the run went to collections that the program asked for. See whether it needs them.",
             induced_percent);
    /* Assists are summed over threads, so in server mode they are a share of all the heaps' processors.
     * Blocking would do the same marking. It gains where most objects reach gen2, since a cycle must keep all
     * of those. */
    if (percent_of_run(log, log->throttle_ms / fmax(log->heaps, 1)) >= 2 * notable_percent &&
        2 * log->tenured_mib >= log->allocated_mib)
        find(sink, &(struct advice){"wall_s", {"Concurrent=false"}},
             "Threads spent %.0f ms helping or waiting for background collections. "
             "Blocking collections may finish sooner, with longer pauses.",
             log->throttle_ms);
    double tracing_ms = log->phase_ms[PHASE_COPY] + log->phase_ms[PHASE_MARK] + log->phase_ms[PHASE_COMPACT];
    bool can_share = log->settings.processors != 1 &&
                     (!log->settings.hard_limit_mib || log->settings.hard_limit_mib >= 2 * mib_per_heap);
    if (!log->server && can_share && percent_of_run(log, tracing_ms) >= heavy_percent &&
        tracing_ms >= least_shared_pause_ms * (double)log->counters.pauses)
        find(sink, &(struct advice){"wall_s", {"Server=true"}},
             "For %.0f%% of the run one thread traced while the program waited. Server mode shares that "
             "work among the processors.",
             percent_of_run(log, tracing_ms));
}

/* ---- Pauses and stalls ---- */

/* Returns false if the goal is not known, or is as low as is of use. */
static bool advise_lower_goal(struct advice *advice, const struct logged_settings *settings, double held_ms) {
    double goal_ms = settings->pause_goal_ms ? settings->pause_goal_ms : INFINITY;
    double lower_ms = floor(fmin(goal_ms / 2, held_ms / step));
    if (!settings->are_known || lower_ms < least_goal_ms)
        return false;
    advise(advice, "PauseGoal=%.0fms", lower_ms);
    return true;
}

static void explain_blocking_pause(struct sink sink, const struct log_summary *log) {
    const struct logged_settings *settings = &log->settings;
    struct advice advice = {.improves = "pause_max_ms"};
    if (!settings->concurrent)
        advise(&advice, "Concurrent=true");
    if (settings->latency_mode != LATENCY_SUSTAINED_LOW)
        advise(&advice, "LatencyMode=SustainedLowLatency");
    if (!settings->pause_goal_ms || settings->pause_goal_ms > log->longest.pause_ms / 2)
        advise_lower_goal(&advice, settings, log->longest.pause_ms);
    find(sink, &advice,
         "The longest pause, %.1f ms, was a blocking gen2 collection. Gen2 can be collected while the "
         "program runs, in "
         "workstation and in server mode.",
         log->longest.pause_ms);
}

/* A young budget that the user set comes before the goal. Returns whether there is one. */
static bool advise_adapting(struct advice *advice, const struct log_summary *log) {
    const struct logged_settings *settings = &log->settings;
    for (enum generation young = GEN0; young <= log->longest.generation && young < GEN2; young++)
        if (settings->min_budget_mib[young] >= least_pausing_budget_mib)
            advise(advice,
                   settings->min_budget_mib[young] == settings->max_budget_mib[young] ? "Gen%dSize=auto"
                                                                                      : "Gen%dMinBudget=auto",
                   young);
    if (*advice->settings.bytes && !settings->pause_goal_ms)
        advise_lower_goal(advice, settings, log->longest.pause_ms);
    return *advice->settings.bytes;
}

/* Whether copying took far longer than was predicted, and than so many survivors take in the rest of the run.
 */
static bool was_held_up(const struct log_summary *log) {
    const struct longest_pause *pause = &log->longest;
    double copy_ms = pause->phase_ms[PHASE_COPY];
    return copy_ms > fmax(pause->pause_ms / 2, step * pause->predicted_ms) &&
           copy_ms * (log->survived_mib - pause->survived_mib) >
               step * pause->survived_mib * (log->phase_ms[PHASE_COPY] - copy_ms);
}

/* Any pause but that of a blocking collection of gen2 is sized to fit the goal. */
static void explain_sized_pause(struct sink sink, const struct log_summary *log) {
    const struct logged_settings *settings = &log->settings;
    const struct longest_pause *pause = &log->longest;
    struct advice advice = {.improves = "pause_max_ms"};
    struct text goal = {0};
    const char *remedy =
        settings->are_known ? "A lower goal would not help" : "The log does not record the goal";
    if (settings->pause_goal_ms)
        text_append(&goal, ", under a goal of %g ms", settings->pause_goal_ms);
    if (pause->phase_ms[PHASE_ROOTS] + pause->phase_ms[PHASE_WEAK] > pause->pause_ms / 2)
        remedy = "Most of it went to roots, weak references and finalization, which no goal shortens";
    else if (was_held_up(log))
        remedy =
            "It had too little work for that, so the machine held it up, with page faults or other processes";
    else if (advise_adapting(&advice, log))
        remedy =
            "If pauses matter most, let the budget adapt, since the goal cannot shrink a budget that is set";
    else if (pause->index <= unlearnt_collections)
        remedy = "It was one of the first, which touch new memory and come before any cost is known. No "
                 "setting is sure to shorten those";
    else if (advise_lower_goal(&advice, settings, pause->pause_ms))
        remedy = "If pauses matter most, a lower goal makes them shorter and more frequent";
    find(sink, &advice, "The longest pause, %.1f ms, was %s%s. %s.", pause->pause_ms,
         pause->reason == REASON_COMPACTION_STEP ? "a step in compacting gen2"
         : pause->background                     ? "in a background collection"
                                                 : "in a young collection",
         goal.bytes, remedy);
}

static void check_longest_pause(struct sink sink, const struct log_summary *log) {
    const struct longest_pause *pause = &log->longest;
    double goal_ms = log->settings.pause_goal_ms;
    if (pause->pause_ms < (goal_ms ? fmin(long_pause_ms, 2 * fmax(goal_ms, least_goal_ms)) : long_pause_ms) ||
        pause->phase_ms[PHASE_VERIFY] > pause->pause_ms / 2)
        return;
    if (pause->phase_ms[PHASE_STOP] > pause->pause_ms / 2)
        find(sink, NULL,
             "The longest pause, %.1f ms, was mostly a wait for threads to stop. Look for a loop that never "
             "polls, a blocking call that is not bracketed, or too few free processors.",
             pause->pause_ms);
    else if (pause->generation < GEN2 || pause->background)
        explain_sized_pause(sink, log);
    else if (pause->reason == REASON_GEN2_BUDGET || pause->reason == REASON_LARGE_ALLOCATION)
        explain_blocking_pause(sink, log);
}

/* A stall that is little more than a pause has that pause's explanation. */
static void check_longest_stall(struct sink sink, const struct log_summary *log) {
    if (isnan(log->stall_max_ms) || log->stall_max_ms < fmax(long_pause_ms, 2 * log->longest.pause_ms))
        return;
    bool may_be_assist = log->throttle_ms >= log->stall_max_ms - log->longest.pause_ms;
    find(sink, NULL,
         "A thread was held for %.0f ms, although the longest pause was %.1f ms. Look for more busy threads "
         "than free processors.%s",
         log->stall_max_ms, log->longest.pause_ms,
         may_be_assist ? " Or it was assisting a background collection for an object of many megabytes, "
                         "which any PauseGoal but the default limits."
                       : "");
}

/* ---- Memory ---- */

static void check_memory(struct sink sink, const struct log_summary *log) {
    const double middle_level = 5, top_level = 9, level = log->settings.conserve_memory;
    struct advice advice = {.improves = "peak_committed_mib"};
    const double *set_mib = log->settings.min_budget_mib; /* which no level shrinks */
    if (log->settings.are_known && level < top_level && !(set_mib[GEN0] + set_mib[GEN1] + set_mib[GEN2]))
        advise(&advice, "ConserveMemory=%.0f", level < middle_level ? middle_level : top_level);
    /* The next budget fills some gaps anyway. */
    double waste_mib = log->gen2_free_mib - log->budget_mib[GEN2];
    if (log->reasons[REASON_MEMORY_LOAD].collections)
        find(sink, NULL,
             "The machine or its cgroup passed HighMemoryPercent, which forced gen2 collections. Give it "
             "more memory, or run less beside the program.");
    else if (waste_mib >= notable_waste_mib && waste_mib > log->gen2_mib / 2)
        find(sink, &advice, "After its last collection gen2 had %.0f MiB of gaps among %.0f MiB of objects.",
             log->gen2_free_mib, log->gen2_mib);
}

void findings_of_log(json_object *findings, const char *name, const struct log_summary *summary) {
    struct sink sink = {findings, name};
    size_t count_before = json_object_array_length(findings);
    check_debugging_aids(sink, summary);
    check_budgets(sink, summary);
    check_throughput(sink, summary);
    check_longest_pause(sink, summary);
    check_longest_stall(sink, summary);
    check_memory(sink, summary);
    if (json_object_array_length(findings) == count_before)
        find(sink, NULL,
             "No one cause stands out. Pauses took %.1f%% of the run, and the longest was %.2f ms.",
             percent_of_run(summary, log_summary_paused_ms(summary)), summary->longest.pause_ms);
}

/* ---- Two logs ---- */

/* Adds one clause to `text`, if both logs have the figure. Less is better. */
static void compare_figure(struct text *text, const json_object *const rows[2], const char *key,
                           const char *what, const char *unit) {
    if (!json_object_object_get(rows[0], key) || !json_object_object_get(rows[1], key))
        return;
    double figures[] = {event_figure(rows[0], key), event_figure(rows[1], key)};
    size_t better = figures[1] < figures[0];
    const char *separator = *text->bytes ? "; " : "";
    if (figures[!better] <= figures[better] * (1 + notable_percent / 100))
        text_append(text, "%sthey are alike in %s", separator, what);
    else
        text_append(text, "%s%.200s is better for %s (%.4g against %.4g %s)", separator,
                    text_of(rows[better], "workload"), what, figures[better], figures[!better], unit);
}

void findings_of_two_logs(json_object *findings, const json_object *first, const json_object *second) {
    const json_object *const rows[] = {first, second};
    bool are_timed = event_figure(first, "has_end") && event_figure(second, "has_end");
    struct text overall = {0}, pauses = {0};
    if (are_timed)
        compare_figure(&overall, rows, "wall_s", "time", "s");
    compare_figure(&overall, rows, "stall_max_ms", "the longest stall", "ms");
    compare_figure(&overall, rows, "peak_committed_mib", "memory", "MiB");
    compare_figure(&pauses, rows, "pause_max_ms", "the longest pause", "ms");
    compare_figure(&pauses, rows, "pause_total_ms", "all pauses together", "ms");
    find((struct sink){findings, "Both logs"}, NULL, "In these two runs, %s. As for pauses, %s.%s",
         overall.bytes, pauses.bytes,
         are_timed ? "" : " Their times cannot be compared, since a log lacks the end of its run.");
}
