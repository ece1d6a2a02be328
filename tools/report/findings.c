/* See findings.h. */
#include "tools/report/findings.h"

#include "tools/run/log_reader.h"
#include "tools/run/min_heap.h"
#include "tools/run/results_text.h"
#include "tools/run/service_results.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* Below these, a change would not be worth the trouble. */
static const double notable_percent = 5, heavy_percent = 25, long_pause_ms = 20, notable_waste_mib = 16;

enum { TEXT_BYTES = 2048 };

struct sink {
    json_object *findings;
    const char *subject;
};

__attribute__((format(printf, 3, 4))) static void find(struct sink sink, const char *settings,
                                                       const char *format, ...) {
    char text[TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_object *finding = json_object_new_object();
    json_object_object_add(finding, "subject", json_object_new_string(sink.subject));
    json_object_object_add(finding, "text", json_object_new_string(text));
    json_object_object_add(finding, "try", json_object_new_string(settings));
    json_object_array_add(sink.findings, finding);
}

/* ---- Event logs ---- */

static double percent_of_run(const struct log_summary *log, double duration_ms) {
    return log->duration_ms > 0 ? 100 * duration_ms / log->duration_ms : 0;
}

static void check_debugging_aids(struct sink sink, const struct log_summary *log) {
    if (percent_of_run(log, log->phase_ms[PHASE_VERIFY]) >= notable_percent)
        find(sink, "Verify=false", "Checking the heap took %.0f%% of the run.",
             percent_of_run(log, log->phase_ms[PHASE_VERIFY]));
    if (log->reasons[REASON_STRESS].collections)
        find(sink, "Stress=off",
             "The Stress setting forced collections, so these figures are not the program's own.");
}

static void check_budget(struct sink sink, const struct log_summary *log, enum reason reason,
                         enum generation generation) {
    static const double least_advice_mib[GENERATION_COUNT] = {8, 16, 128};
    static const double ample_mib[GENERATION_COUNT] = {64, 128, 2048};
    const struct reason_total *total = &log->reasons[reason];
    double percent = percent_of_run(log, total->pause_ms);
    bool is_short_of_memory =
        log->reasons[REASON_NO_MEMORY].collections || log->reasons[REASON_MEMORY_LOAD].collections;
    if (percent < notable_percent || is_short_of_memory)
        return;
    char setting[64];
    if (generation != GEN2 && 2 * total->goal_bound > total->collections) {
        double mean_ms = total->pause_ms / (double)total->collections;
        snprintf(setting, sizeof setting, "PauseGoal=%.0fms", ceil(8 * mean_ms));
        find(sink, setting,
             "%.0f%% of the run went to collections of gen%d that the pause goal kept small, at %.1f ms "
             "each. A higher goal makes them rarer, for more memory and longer pauses.",
             percent, generation, mean_ms);
        return;
    }
    double budget_mib = total->budget_mib / (double)total->collections;
    if (budget_mib >= ample_mib[generation])
        return;
    snprintf(setting, sizeof setting, "Gen%dSize=%.0fMB", generation,
             fmax(exp2(round(log2(4 * budget_mib))), least_advice_mib[generation]));
    find(sink, setting,
         "%.0f%% of the run went to collections that began when %s gen%d's budget, on average %.*f MiB a "
         "heap. "
         "A larger one makes them rarer, for more memory and longer pauses.",
         percent, reason == REASON_LARGE_ALLOCATION ? "large objects used up" : "the program used up",
         generation, budget_mib < 10 ? 2 : 0, budget_mib);
}

static void check_longest_pause(struct sink sink, const struct log_summary *log) {
    struct longest_pause pause = log->longest;
    bool is_full = pause.generation == GEN2 && !pause.background;
    bool is_for_budget = pause.reason == REASON_GEN2_BUDGET || pause.reason == REASON_LARGE_ALLOCATION;
    if (pause.pause_ms < long_pause_ms)
        return;
    if (pause.stop_ms > pause.pause_ms / 2)
        find(sink, "",
             "The longest pause, %.0f ms, was mostly a wait for threads to stop. Look for a loop that never "
             "polls, a blocking call that is not bracketed, or too few free processors.",
             pause.pause_ms);
    else if (pause.reason == REASON_COMPACTION_STEP)
        find(sink, "PauseGoal=5ms",
             "The longest pause, %.0f ms, was a step in compacting gen2. If pauses matter most, a lower goal "
             "makes the steps smaller.",
             pause.pause_ms);
    else if (!is_full)
        find(sink, "PauseGoal=5ms",
             "The longest pause, %.0f ms, was in a %s collection. If pauses matter most, a lower goal "
             "shrinks the "
             "young budgets, unless Gen0Size or Gen1Size fixes them.",
             pause.pause_ms, pause.background ? "background" : "young");
    else if (is_for_budget)
        find(sink, "Concurrent=true LatencyMode=SustainedLowLatency",
             "The longest pause, %.0f ms, was a blocking gen2 collection. Gen2 can be collected while the "
             "program runs, in workstation and in server mode.",
             pause.pause_ms);
}

/* A stall that is little more than a pause has that pause's explanation. */
static void check_longest_stall(struct sink sink, const struct log_summary *log) {
    if (isnan(log->stall_max_ms) || log->stall_max_ms < fmax(long_pause_ms, 2 * log->longest.pause_ms))
        return;
    bool may_be_assist = log->throttle_ms >= log->stall_max_ms - log->longest.pause_ms;
    find(
        sink, may_be_assist ? "PauseGoal=5ms" : "",
        "A thread was held for %.0f ms, although the longest pause was %.1f ms. %s", log->stall_max_ms,
        log->longest.pause_ms,
        may_be_assist
            ? "It may have been assisting a background collection. A goal other than the default also limits "
              "each assist, at a cost in memory."
            : "Look for more busy threads than free processors.");
}

static void check_memory(struct sink sink, const struct log_summary *log) {
    if (log->reasons[REASON_NO_MEMORY].collections) {
        char setting[64];
        snprintf(setting, sizeof setting, "HeapHardLimit=%.0fMB", ceil(2 * log->peak_committed_mib));
        find(sink, setting,
             "The heap ran out of room, with up to %.0f MiB committed, and spent %.1f%% of the run making "
             "more.",
             log->peak_committed_mib, percent_of_run(log, log->reasons[REASON_NO_MEMORY].pause_ms));
    }
    if (log->reasons[REASON_MEMORY_LOAD].collections)
        find(sink, "ConserveMemory=5",
             "The machine or its cgroup passed HighMemoryPercent, which forced gen2 collections.");
    else if (log->gen2_free_mib >= notable_waste_mib && log->gen2_free_mib > log->gen2_mib / 2)
        find(sink, "ConserveMemory=5",
             "After its last collection gen2 had %.0f MiB of gaps among %.0f MiB of objects.",
             log->gen2_free_mib, log->gen2_mib);
}

static void check_throughput(struct sink sink, const struct log_summary *log) {
    const double least_shared_pause_ms = 1;
    double induced_percent = percent_of_run(log, log->reasons[REASON_INDUCED].pause_ms);
    if (induced_percent >= notable_percent)
        find(sink, "",
             "%.0f%% of the run went to collections that the program asked for. See whether it needs them.",
             induced_percent);
    /* Assists are summed over threads, so in server mode they are a share of all the heaps' processors. */
    if (percent_of_run(log, log->throttle_ms / fmax(log->heaps, 1)) >= notable_percent)
        find(sink, "Concurrent=false",
             "Threads spent %.0f ms helping or waiting for background collections. "
             "Blocking collections may finish sooner, with longer pauses.",
             log->throttle_ms);
    double tracing_ms = log->phase_ms[PHASE_COPY] + log->phase_ms[PHASE_MARK] + log->phase_ms[PHASE_COMPACT];
    if (!log->server && percent_of_run(log, tracing_ms) >= heavy_percent &&
        tracing_ms >= least_shared_pause_ms * (double)log->counters.pauses)
        find(sink, "Server=true",
             "For %.0f%% of the run one thread traced while the program waited. Server mode shares that "
             "work among the processors.",
             percent_of_run(log, tracing_ms));
}

void findings_of_log(json_object *findings, const char *name, const struct log_summary *summary) {
    struct sink sink = {findings, name};
    size_t count_before = json_object_array_length(findings);
    check_debugging_aids(sink, summary);
    check_budget(sink, summary, REASON_GEN0_BUDGET, GEN0);
    check_budget(sink, summary, REASON_GEN1_BUDGET, GEN1);
    check_budget(sink, summary, REASON_GEN2_BUDGET, GEN2);
    check_budget(sink, summary, REASON_LARGE_ALLOCATION, GEN2);
    check_throughput(sink, summary);
    check_longest_pause(sink, summary);
    check_longest_stall(sink, summary);
    check_memory(sink, summary);
    if (json_object_array_length(findings) == count_before)
        find(sink, "", "No one cause stands out. Pauses took %.1f%% of the run, and the longest was %.2f ms.",
             percent_of_run(summary, log_summary_paused_ms(summary)), summary->longest.pause_ms);
}

/* ---- Two logs ---- */

/* Adds one clause to `text`. Less is better, and under 5% is no difference. */
static void compare_figure(char text[TEXT_BYTES], const json_object *const rows[2], const char *key,
                           const char *what, const char *unit) {
    double figures[] = {event_figure(rows[0], key), event_figure(rows[1], key)};
    size_t length = strlen(text), better = figures[1] < figures[0];
    const char *separator = length ? "; " : "";
    if (figures[!better] <= figures[better] * (1 + notable_percent / 100))
        snprintf(text + length, TEXT_BYTES - length, "%sthey are alike in %s", separator, what);
    else
        snprintf(text + length, TEXT_BYTES - length, "%s%.200s is better for %s (%.4g against %.4g %s)",
                 separator, text_of(rows[better], "workload"), what, figures[better], figures[!better], unit);
}

void findings_of_two_logs(json_object *findings, const json_object *first, const json_object *second) {
    const json_object *const rows[] = {first, second};
    bool are_timed = event_figure(first, "has_end") && event_figure(second, "has_end");
    bool have_stalls =
        json_object_object_get(first, "stall_max_ms") && json_object_object_get(second, "stall_max_ms");
    char text[TEXT_BYTES] = "";
    if (are_timed)
        compare_figure(text, rows, "wall_s", "time", "s");
    compare_figure(text, rows, have_stalls ? "stall_max_ms" : "pause_max_ms",
                   have_stalls ? "the longest stall" : "the longest pause", "ms");
    compare_figure(text, rows, "peak_committed_mib", "memory", "MiB");
    find((struct sink){findings, "Both logs"}, "", "In these two runs, %s.%s", text,
         are_timed ? "" : " Their times cannot be compared, since a log lacks the end of its run.");
}

/* ---- Results ---- */

static const char *describe_settings(char text[TEXT_BYTES], const json_object *owner) {
    const json_object *settings = json_object_object_get(owner, "settings");
    json_object_iter setting;
    *text = '\0';
    if (json_object_is_type(settings, json_type_object))
        json_object_object_foreachC(settings, setting) {
            size_t length = strlen(text);
            struct assignment assignment = {setting.key, text_of(settings, setting.key)};
            char size[32]; /* a program does not know the multiples of its least heap */
            snprintf(size, sizeof size, "%.0fMB",
                     ceil(heap_multiple(assignment) * event_figure(owner, "min_heap_bytes") / (1 << 20)));
            snprintf(text + length, TEXT_BYTES - length, "%s%s=%s", length ? " " : "", setting.key,
                     heap_multiple(assignment) ? size : assignment.value);
        }
    return text;
}

static bool has_verdict(const json_object *row, const char *verdict) {
    return strcmp(text_of(row, "verdict"), verdict) == 0;
}

/* The rows of one workload. */
struct contest {
    const json_object *rows;
    size_t from, to;
    const json_object *first, *baseline, *fastest, *failure, *overridden;
    bool has_winner; /* something is clearly faster than the baseline */
    size_t failed, slower, unclear;
};

static void enter_contest(struct contest *contest, const json_object *row) {
    if (event_figure(row, "wall_ratio") > 0 &&
        (!contest->fastest || event_figure(row, "wall_ratio") < event_figure(contest->fastest, "wall_ratio")))
        contest->fastest = row;
    if (*text_of(row, "overridden"))
        contest->overridden = row;
    if (event_figure(row, "failed")) {
        if (contest->failed++ == 0)
            contest->failure = row;
    } else if (has_verdict(row, "baseline")) {
        contest->baseline = row;
    } else if (has_verdict(row, "faster")) {
        contest->has_winner = true;
    } else if (has_verdict(row, "slower")) {
        contest->slower++;
    } else {
        contest->unclear += event_figure(row, "wall_ratio") > 0;
    }
}

static const char *baseline_of(const struct contest *contest) {
    return contest->baseline ? text_of(contest->baseline, "configuration") : "the baseline";
}

/* Their intervals overlap, or its own median time is no longer. */
static bool is_tied(const json_object *row, const json_object *fastest) {
    return row != fastest && event_figure(row, "wall_ratio") > 0 && !has_verdict(row, "baseline") &&
           (event_figure(row, "wall_ratio_low") <= event_figure(fastest, "wall_ratio_high") ||
            event_figure(row, "wall_s") <= event_figure(fastest, "wall_s"));
}

/* Returns the one with the least memory among the fastest and its equals. */
static const json_object *name_ties(char text[TEXT_BYTES], const struct contest *contest) {
    enum { MOST_NAMED = 3 };
    const json_object *leanest = contest->fastest;
    size_t count = 0;
    FILE *out = fmemopen(text, TEXT_BYTES, "w");
    for (size_t i = contest->from; out && i < contest->to; i++) {
        const json_object *row = json_object_array_get_idx(contest->rows, i);
        if (!is_tied(row, contest->fastest))
            continue;
        if (count++ < MOST_NAMED)
            fprintf(out, "%s%.100s", count > 1 ? ", " : " It is tied with ", text_of(row, "configuration"));
        leanest = event_figure(row, "max_rss_mib") < event_figure(leanest, "max_rss_mib") ? row : leanest;
    }
    if (count > MOST_NAMED)
        fprintf(out, " and %zu more", count - MOST_NAMED);
    if (leanest != contest->fastest)
        fprintf(out, "; %.100s takes the least memory, %.0f MiB", text_of(leanest, "configuration"),
                event_figure(leanest, "max_rss_mib"));
    if (count)
        fputc('.', out);
    if (out)
        fclose(out);
    return leanest;
}

static void name_fastest(struct sink sink, const struct contest *contest) {
    const json_object *fastest = contest->fastest;
    char ties[TEXT_BYTES] = "", settings[TEXT_BYTES] = "", pauses[64] = "";
    const json_object *advised = name_ties(ties, contest);
    if (json_object_object_get(fastest, "pause_max_ms"))
        snprintf(pauses, sizeof pauses, "pauses of up to %.1f ms and ",
                 event_figure(worst_of(fastest), "pause_max_ms"));
    find(sink, strcmp(text_of(advised, "backend"), "peer") ? describe_settings(settings, advised) : "",
         "The fastest, %s, took %.2f times as long as %s (%.2f to %.2f), with %s%.0f MiB of memory.%s",
         text_of(fastest, "configuration"), event_figure(fastest, "wall_ratio"), baseline_of(contest),
         event_figure(fastest, "wall_ratio_low"), event_figure(fastest, "wall_ratio_high"), pauses,
         event_figure(fastest, "max_rss_mib"), ties);
}

/* No winner is named, since what matters most in a service is for its owner to say. */
static void state_verdicts(struct sink sink, const struct contest *contest) {
    for (size_t i = contest->from; i < contest->to; i++) {
        const json_object *row = json_object_array_get_idx(contest->rows, i);
        char verdicts[TEXT_BYTES];
        service_describe_verdicts(verdicts, sizeof verdicts, row);
        if (*verdicts)
            find(sink, "", "%s against %s: %s.", text_of(row, "configuration"), text_of(row, "against"),
                 verdicts);
    }
}

static void judge_contest(json_object *findings, const struct contest *contest, bool names_sizes) {
    const char *baseline = baseline_of(contest);
    char subject[TEXT_BYTES];
    snprintf(subject, sizeof subject, "%s, threads %.0f, scale %.0f", text_of(contest->first, "workload"),
             event_figure(contest->first, "threads"), event_figure(contest->first, "scale"));
    struct sink sink = {findings, names_sizes ? subject : text_of(contest->first, "workload")};
    if (contest->failure)
        find(sink, "", "%s%s failed: %s", text_of(contest->failure, "configuration"),
             contest->failed > 1 ? " and others" : "", text_of(contest->failure, "error"));
    if (contest->overridden)
        find(sink, "", "The program sets %s itself, so %s is not what its name says.",
             text_of(contest->overridden, "overridden"), text_of(contest->overridden, "configuration"));
    if (is_service_row(contest->first))
        state_verdicts(sink, contest);
    else if (contest->has_winner && contest->fastest)
        name_fastest(sink, contest);
    else if (contest->slower && !contest->unclear)
        find(sink, "", "Everything else was slower than %s.", baseline);
}

static bool varies_in_size(const json_object *rows) {
    const json_object *first = json_object_array_get_idx(rows, 0), *row;
    for (size_t i = 1; (row = json_object_array_get_idx(rows, i)); i++)
        if (event_figure(row, "threads") != event_figure(first, "threads") ||
            event_figure(row, "scale") != event_figure(first, "scale"))
            return true;
    return false;
}

void findings_of_rows(json_object *findings, const json_object *rows) {
    bool names_sizes = varies_in_size(rows);
    size_t count = json_object_array_length(rows), contests = 0, undecided = 0;
    struct contest last_undecided = {0};
    for (size_t i = 0; i < count; contests++) {
        struct contest contest = {rows, i, .first = json_object_array_get_idx(rows, i)};
        while (i < count && is_same_job(contest.first, json_object_array_get_idx(rows, i)))
            enter_contest(&contest, json_object_array_get_idx(rows, i++));
        contest.to = i;
        judge_contest(findings, &contest, names_sizes);
        if (contest.unclear && !contest.has_winner) {
            last_undecided = contest;
            undecided++;
        }
    }
    char subject[64];
    snprintf(subject, sizeof subject, "%zu of %zu workloads", undecided, contests);
    if (undecided)
        find((struct sink){findings, contests > 1 ? subject : text_of(last_undecided.first, "workload")}, "",
             "Nothing was clearly faster than %s. More --runs would show smaller differences.",
             baseline_of(&last_undecided));
}

void findings_of_tuning(json_object *findings, const json_object *tuning) {
    const json_object *before = json_object_object_get(tuning, "baseline"),
                      *after = json_object_object_get(tuning, "best");
    struct sink sink = {findings, text_of(before, "workload")};
    char settings[TEXT_BYTES];
    describe_settings(settings, tuning);
    char speed[TEXT_BYTES];
    if (is_service_row(before))
        snprintf(speed, sizeof speed, "the requests a second from %.0f to %.0f",
                 event_figure(before, "requests_per_s"), event_figure(after, "requests_per_s"));
    else
        snprintf(speed, sizeof speed, "the time from %.3f to %.3f s", event_figure(before, "wall_s"),
                 event_figure(after, "wall_s"));
    if (!event_figure(tuning, "meets_ceilings"))
        find(sink, "", "Tuning found nothing that stays under the ceilings.");
    else if (!event_figure(tuning, "improved"))
        find(sink, "", "Tuning found nothing clearly better than the starting point.");
    else if (event_figure(before, "failed"))
        find(sink, settings, "Tuning found settings that work. The starting point failed: %s",
             text_of(before, "error"));
    else
        find(sink, settings,
             "Tuning took %s, the longest pause from %.1f to %.1f ms, and memory from %.0f to %.0f MiB.",
             speed, event_figure(worst_of(before), "pause_max_ms"),
             event_figure(worst_of(after), "pause_max_ms"), event_figure(before, "max_rss_mib"),
             event_figure(after, "max_rss_mib"));
}
