/* Findings about event logs: see findings.h. Advice starts from the settings that the log records, so that it
 * moves them the right way and stays within the limit. tests/cli/advice_sim_test.py takes each kind of it. */
#include "tools/report/findings.h"

#include "tools/report/finding.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <math.h>

/* Below these, a change would not be worth the trouble. */
static const double heavy_percent = 25, long_pause_ms = 20, notable_waste_mib = 16;
/* A setting is moved by this factor, since a smaller step would be lost in the noise of most machines. */
static const double step = 4;
/* Stopping the threads and walking their roots can take this long by itself. */
static const double least_goal_ms = 1;
/* Even if all of a young budget under this survives, the pause is short. */
static const double least_pausing_budget_mib = 1;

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

static struct reason_total sum_of(struct reason_total one, struct reason_total other) {
    return (struct reason_total){one.collections + other.collections, one.pause_ms + other.pause_ms,
                                 one.budget_mib + other.budget_mib, one.goal_bound + other.goal_bound};
}

/* The collections that its budget called for. */
static struct reason_total spending_of(const struct log_summary *log, enum generation generation) {
    return sum_of(log->reasons[REASON_GEN0_BUDGET + generation],
                  generation == GEN2 ? log->reasons[REASON_LARGE_ALLOCATION] : (struct reason_total){0});
}

/* The lower one; or INFINITY. */
static double limit_mib(const struct logged_settings *settings) {
    return fmin(settings->hard_limit_mib ? settings->hard_limit_mib : INFINITY,
                settings->soft_limit_mib ? settings->soft_limit_mib : INFINITY);
}

/* What to raise a budget to, for each heap. All three must fit beside what is alive, and the young ones need
 * as much again for copies of their survivors. */
static double larger_budget_mib(const struct log_summary *log, enum generation generation,
                                double budget_mib) {
    static const double least_mib[GENERATION_COUNT] = {8, 16, 128},
                        share_of_room[GENERATION_COUNT] = {0.125, 0.125, 0.5};
    double room_mib = fmax(limit_mib(&log->settings) - log->most_kept_mib, 0) / fmax(log->heaps, 1);
    return fmin(fmax(exp2(round(log2(step * budget_mib))), least_mib[generation]),
                floor(room_mib * share_of_room[generation]));
}

/* Returns false if there is no room for a budget that is notably larger. */
static bool advise_larger_budget(struct sink sink, const struct log_summary *log,
                                 enum generation generation) {
    static const double ample_mib[GENERATION_COUNT] = {64, 128, 2048};
    struct reason_total total = spending_of(log, generation);
    double percent = percent_of_run(log, total.pause_ms),
           budget_mib = total.budget_mib / (double)total.collections;
    if (percent < notable_percent || budget_mib >= ample_mib[generation])
        return true;
    double larger_mib = larger_budget_mib(log, generation, budget_mib);
    if (larger_mib < 2 * budget_mib)
        return false;
    struct advice advice = {.improves = "pause_total_ms"};
    advise(&advice, "Gen%dSize=%.0fMB", generation, larger_mib);
    bool is_for_large =
        generation == GEN2 && 2 * log->reasons[REASON_LARGE_ALLOCATION].pause_ms > total.pause_ms;
    find(sink, &advice,
         "%.0f%% of the run went to collections that began when %s used up gen%d's budget, on average %.*f "
         "MiB a heap. "
         "A larger one makes them rarer, for more memory and longer pauses.",
         percent, is_for_large ? "large objects" : "the program", generation, budget_mib < 10 ? 2 : 0,
         budget_mib);
    return true;
}

/* Returns whether it is the goal that keeps the young budgets small. */
static bool advise_higher_goal(struct sink sink, const struct log_summary *log) {
    struct reason_total young = sum_of(spending_of(log, GEN0), spending_of(log, GEN1));
    if (2 * young.goal_bound <= young.collections)
        return false;
    struct advice advice = {.improves = "pause_total_ms"};
    if (log->settings.pause_goal_ms)
        advise(&advice, "PauseGoal=%.0fms", ceil(step * log->settings.pause_goal_ms));
    if (percent_of_run(log, young.pause_ms) >= notable_percent)
        find(sink, &advice,
             "%.0f%% of the run went to young collections that the pause goal kept small, at %.1f ms each. A "
             "higher goal makes them "
             "rarer, for more memory and longer pauses.",
             percent_of_run(log, young.pause_ms), young.pause_ms / (double)young.collections);
    return true;
}

static void advise_higher_limit(struct sink sink, const struct log_summary *log) {
    const struct logged_settings *settings = &log->settings;
    double higher_mib =
        ceil(2 * (isfinite(limit_mib(settings)) ? limit_mib(settings) : log->peak_committed_mib));
    struct advice advice = {.improves = "pause_total_ms"};
    if (!settings->are_known || (settings->hard_limit_mib && settings->hard_limit_mib < higher_mib))
        advise(&advice, "HeapHardLimit=%.0fMB", higher_mib);
    if (settings->soft_limit_mib && settings->soft_limit_mib < higher_mib)
        advise(&advice, "HeapSoftLimit=%.0fMB", higher_mib);
    if (log->reasons[REASON_NO_MEMORY].collections)
        find(sink, &advice,
             "The heap ran out of room, with up to %.0f MiB committed, and spent %.1f%% of the run making "
             "more.",
             log->peak_committed_mib, percent_of_run(log, log->reasons[REASON_NO_MEMORY].pause_ms));
    else
        find(sink, &advice,
             "Pauses took %.0f%% of the run, and the limit of %.0f MiB leaves no room for larger budgets.",
             percent_of_run(log, log_summary_paused_ms(log)), limit_mib(settings));
}

/* Frequent collections have one of three causes: the limit, the pause goal, or a budget. */
static void check_budgets(struct sink sink, const struct log_summary *log) {
    bool has_room = !log->reasons[REASON_NO_MEMORY].collections;
    if (has_room && !log->reasons[REASON_MEMORY_LOAD].collections)
        for (enum generation generation = advise_higher_goal(sink, log) ? GEN2 : GEN0; generation <= GEN2;
             generation++)
            has_room &= advise_larger_budget(sink, log, generation);
    if (!has_room)
        advise_higher_limit(sink, log);
}

static void check_throughput(struct sink sink, const struct log_summary *log) {
    const double least_shared_pause_ms = 1;
    double induced_percent = percent_of_run(log, log->reasons[REASON_INDUCED].pause_ms);
    if (induced_percent >= notable_percent)
        find(sink, NULL,
             "%.0f%% of the run went to collections that the program asked for. See whether it needs them.",
             induced_percent);
    /* Assists are summed over threads, so in server mode they are a share of all the heaps' processors. */
    if (percent_of_run(log, log->throttle_ms / fmax(log->heaps, 1)) >= notable_percent)
        find(sink, &(struct advice){"throttle_total_ms", {"Concurrent=false"}},
             "Threads spent %.0f ms helping or waiting for background collections. "
             "Blocking collections may finish sooner, with longer pauses.",
             log->throttle_ms);
    double tracing_ms = log->phase_ms[PHASE_COPY] + log->phase_ms[PHASE_MARK] + log->phase_ms[PHASE_COMPACT];
    if (!log->server && log->settings.processors != 1 && percent_of_run(log, tracing_ms) >= heavy_percent &&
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

/* The goal sizes these pauses, but a young budget that the user set comes before it. */
static void explain_sized_pause(struct sink sink, const struct log_summary *log) {
    const struct logged_settings *settings = &log->settings;
    const struct longest_pause *pause = &log->longest;
    struct advice advice = {.improves = "pause_max_ms"};
    struct text text = {0};
    text_append(&text, "The longest pause, %.1f ms, was %s", pause->pause_ms,
                pause->reason == REASON_COMPACTION_STEP ? "a step in compacting gen2"
                : pause->background                     ? "in a background collection"
                                                        : "in a young collection");
    if (settings->pause_goal_ms)
        text_append(&text, ", under a goal of %g ms", settings->pause_goal_ms);
    if (pause->phase_ms[PHASE_ROOTS] + pause->phase_ms[PHASE_WEAK] > pause->pause_ms / 2) {
        find(sink, NULL,
             "%s. Most of it went to roots, weak handles and finalization, which no goal shortens.",
             text.bytes);
        return;
    }
    for (enum generation young = GEN0; young <= pause->generation && young < GEN2; young++)
        if (settings->min_budget_mib[young] >= least_pausing_budget_mib)
            advise(&advice,
                   settings->min_budget_mib[young] == settings->max_budget_mib[young] ? "Gen%dSize=auto"
                                                                                      : "Gen%dMinBudget=auto",
                   young);
    if (*advice.settings.bytes)
        text_append(&text, ". The goal cannot shrink a budget that is set");
    if ((!*advice.settings.bytes || !settings->pause_goal_ms) &&
        advise_lower_goal(&advice, settings, pause->pause_ms))
        text_append(&text, ". If pauses matter most, a lower goal makes them shorter and more frequent");
    else if (!*advice.settings.bytes)
        text_append(&text, settings->are_known ? ". A lower goal would not help"
                                               : ". The log does not record the goal");
    find(sink, &advice, "%s.", text.bytes);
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
    struct advice advice = {.improves = "stall_max_ms"};
    const char *cause = "Look for more busy threads than free processors.";
    if (log->throttle_ms >= log->stall_max_ms - log->longest.pause_ms)
        cause = advise_lower_goal(&advice, &log->settings, log->stall_max_ms)
                    ? "It may have been assisting a background collection. A lower goal shortens each "
                      "assist, at a cost in memory."
                    : "It may have been assisting a background collection, or waiting for a processor.";
    find(sink, &advice, "A thread was held for %.0f ms, although the longest pause was %.1f ms. %s",
         log->stall_max_ms, log->longest.pause_ms, cause);
}

/* ---- Memory ---- */

static void check_memory(struct sink sink, const struct log_summary *log) {
    const double middle_level = 5, top_level = 9, level = log->settings.conserve_memory;
    struct advice advice = {.improves = "peak_committed_mib"};
    if (log->settings.are_known && level < top_level)
        advise(&advice, "ConserveMemory=%.0f", level < middle_level ? middle_level : top_level);
    if (log->reasons[REASON_MEMORY_LOAD].collections)
        find(sink, &advice,
             "The machine or its cgroup passed HighMemoryPercent, which forced gen2 collections.");
    else if (log->gen2_free_mib >= notable_waste_mib && log->gen2_free_mib > log->gen2_mib / 2)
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
