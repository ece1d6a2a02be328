/* Findings about results: see findings.h. A row is recommended only if its own runs show that it is better.
 */
#include "tools/report/findings.h"

#include "tools/report/finding.h"
#include "tools/report/knees.h"
#include "tools/run/log_reader.h"
#include "tools/run/min_heap.h"
#include "tools/run/results_text.h"
#include "tools/run/service_results.h"

#include <math.h>
#include <string.h>

static const double bytes_per_mib = 1 << 20;

/* The settings of a row or a tuning. A peer's are not ours to recommend. */
static struct advice settings_of(const json_object *owner) {
    const json_object *settings = json_object_object_get(owner, "settings");
    struct advice advice = {0};
    json_object_iter setting;
    if (!json_object_is_type(settings, json_type_object) || strcmp(text_of(owner, "backend"), "peer") == 0)
        return advice;
    json_object_object_foreachC(settings, setting) {
        struct assignment assignment = {setting.key, text_of(settings, setting.key)};
        if (heap_multiple(assignment)) /* a program does not know the multiples of its least heap */
            advise(&advice, "%s=%.0fMB", setting.key,
                   ceil(heap_multiple(assignment) * event_figure(owner, "min_heap_bytes") / bytes_per_mib));
        else
            advise(&advice, "%s=%s", setting.key, assignment.value);
    }
    return advice;
}

static bool has_verdict(const json_object *row, const char *verdict) {
    return strcmp(text_of(row, "verdict"), verdict) == 0;
}

static double ratio_of(const json_object *row) {
    return event_figure(row, "wall_ratio");
}

/* With 4 runs each, chance does this once in 35 times. */
static bool beat_every_run(const json_object *row, const json_object *other) {
    return fmin(event_figure(row, "runs"), event_figure(other, "runs")) >= 4 &&
           event_figure(worst_of(row), "wall_s") <
               event_figure(json_object_object_get(other, "min"), "wall_s");
}

/* Overlapping intervals do not show that two rows are alike, only that the runs so far cannot part them. But
 * both intervals hold the baseline's noise, so the runs themselves may. A single run has no interval. */
static bool cannot_be_told_from(const json_object *row, const json_object *chosen) {
    double low = fmax(event_figure(row, "wall_ratio_low"), event_figure(chosen, "wall_ratio_low")),
           high = fmin(event_figure(row, "wall_ratio_high"), event_figure(chosen, "wall_ratio_high"));
    return row != chosen && ratio_of(row) > 0 && ratio_of(chosen) > 0 && (low <= high || !high) &&
           !beat_every_run(chosen, row);
}

/* "a, b, c and 2 more". Zeroed is empty. */
struct names {
    struct text text;
    size_t count;
};

enum { MOST_NAMED = 3 };

static void add_name(struct names *names, const char *name) {
    if (names->count++ < MOST_NAMED)
        text_append(&names->text, "%s%.100s", names->count > 1 ? ", " : "", name);
}

static void append_names(struct text *text, const char *lead, const struct names *names) {
    if (names->count)
        text_append(text, names->count > MOST_NAMED ? " %s %s and %zu more." : " %s %s.", lead,
                    names->text.bytes, names->count - MOST_NAMED);
}

/* What a row costs besides time. */
static void append_costs(struct text *text, const json_object *row) {
    text_append(text, ", with ");
    if (json_object_object_get(row, "pause_max_ms"))
        text_append(text, "pauses of up to %.1f ms and ", event_figure(worst_of(row), "pause_max_ms"));
    text_append(text, "%.0f MiB of memory.", event_figure(row, "max_rss_mib"));
}

/* The rows of one job. */
struct contest {
    const json_object *rows;
    size_t from, to, first_knee, knees_end;
    const json_object *first, *baseline, *failure, *overridden;
    const json_object *winner; /* the fastest of those that are clearly faster than the baseline */
    size_t failed, slower, unclear;
};

static const json_object *row_of(const struct contest *contest, size_t i) {
    return contest->from + i < contest->to ? json_object_array_get_idx(contest->rows, contest->from + i)
                                           : NULL;
}

static void enter_contest(struct contest *contest, const json_object *row) {
    if (*text_of(row, "overridden"))
        contest->overridden = row;
    if (event_figure(row, "failed")) {
        if (contest->failed++ == 0)
            contest->failure = row;
    } else if (has_verdict(row, "baseline")) {
        contest->baseline = row;
    } else if (has_verdict(row, "faster")) {
        if (!contest->winner || ratio_of(row) < ratio_of(contest->winner))
            contest->winner = row;
    } else if (has_verdict(row, "slower")) {
        contest->slower++;
    } else {
        contest->unclear += ratio_of(row) > 0;
    }
}

static const char *baseline_of(const struct contest *contest) {
    return contest->baseline ? text_of(contest->baseline, "configuration") : "the baseline";
}

static void name_winner(struct sink sink, const struct contest *contest) {
    const json_object *winner = contest->winner, *leanest = winner, *row;
    struct names rivals = {0};
    for (size_t i = 0; (row = row_of(contest, i)); i++) {
        if (cannot_be_told_from(row, winner))
            add_name(&rivals, text_of(row, "configuration"));
        if (has_verdict(row, "faster") && ratio_of(row) <= ratio_of(winner) * (1 + notable_percent / 100) &&
            event_figure(row, "max_rss_mib") < event_figure(leanest, "max_rss_mib"))
            leanest = row;
    }
    struct text text = {0};
    text_append(&text, "The fastest with a clear verdict, %s, took %.2f times as long as %s (%.2f to %.2f)",
                text_of(winner, "configuration"), ratio_of(winner), baseline_of(contest),
                event_figure(winner, "wall_ratio_low"), event_figure(winner, "wall_ratio_high"));
    append_costs(&text, winner);
    append_names(&text, "More runs are needed to tell it from", &rivals);
    if (leanest != winner)
        text_append(&text, " %.100s came within %.0f%% of its time, in %.0f MiB.",
                    text_of(leanest, "configuration"), notable_percent, event_figure(leanest, "max_rss_mib"));
    struct advice advice = settings_of(leanest);
    find(sink, &advice, "%s", text.bytes);
}

static double limit_mib(const json_object *row) {
    return round(event_figure(row, "heap_limit_bytes") / bytes_per_mib * 10) / 10;
}

static void name_knee(struct sink sink, const json_object *rows, const json_object *found) {
    const json_object *curve = json_object_object_get(found, "curve_rows"), *tighter = NULL, *row;
    const json_object *knee = json_object_array_get_idx(rows, (size_t)event_figure(found, "row"));
    struct names failed = {0}, rivals = {0};
    bool is_largest = true;
    for (size_t i = 0; (row = curve_point(rows, curve, i)); i++) {
        is_largest &= limit_mib(row) > 0 && limit_mib(row) <= limit_mib(knee);
        if (limit_mib(row) <= 0)
            continue;
        char limit[32];
        snprintf(limit, sizeof limit, "%g MiB", limit_mib(row));
        if (event_figure(row, "failed")) {
            add_name(&failed, limit);
        } else if (limit_mib(row) < limit_mib(knee)) {
            tighter = !tighter || limit_mib(row) > limit_mib(tighter) ? row : tighter;
            if (cannot_be_told_from(row, knee))
                add_name(&rivals, limit);
        }
    }
    struct text text = {0};
    text_append(&text, "The knee of %.200s is at %g MiB, the least limit within %.0f%% of its best speed",
                text_of(knee, "curve"), limit_mib(knee), 100 * (knee_slowdown - 1));
    if (is_service_row(knee))
        text_append(&text, ". There it served %.0f requests a second", event_figure(knee, "requests_per_s"));
    else
        text_append(&text, ". There it took %.3f s", row_time_s(knee));
    append_costs(&text, knee);
    if (tighter)
        text_append(&text, " In %g MiB it took %.2f times as long as at best.", limit_mib(tighter),
                    row_time_s(tighter) / curve_best_s(rows, curve));
    append_names(&text, "More runs are needed to tell it from", &rivals);
    append_names(&text, "It failed in", &failed);
    if (is_largest)
        text_append(&text, " No larger limit was tried, so the curve may go on falling.");
    else if (!tighter && !failed.count)
        text_append(&text, " No smaller limit was tried, and one may do as well.");
    struct advice advice = settings_of(knee);
    find(sink, &advice, "%s", text.bytes);
}

/* No winner is named, since what matters most in a service is for its owner to say. */
static void state_verdicts(struct sink sink, const struct contest *contest) {
    const json_object *row;
    for (size_t i = 0; (row = row_of(contest, i)); i++) {
        struct text verdicts;
        service_describe_verdicts(verdicts.bytes, sizeof verdicts.bytes, row);
        if (*verdicts.bytes)
            find(sink, NULL, "%s against %s: %s.", text_of(row, "configuration"), text_of(row, "against"),
                 verdicts.bytes);
    }
}

static void judge_contest(json_object *findings, const struct contest *contest, const json_object *knees,
                          bool names_sizes) {
    const char *baseline = baseline_of(contest);
    struct text subject = {0};
    text_append(&subject, "%s, threads %.0f, scale %.0f", text_of(contest->first, "workload"),
                event_figure(contest->first, "threads"), event_figure(contest->first, "scale"));
    struct sink sink = {findings, names_sizes ? subject.bytes : text_of(contest->first, "workload")};
    if (contest->failure)
        find(sink, NULL, "%s%s failed: %s", text_of(contest->failure, "configuration"),
             contest->failed > 1 ? " and others" : "", text_of(contest->failure, "error"));
    if (contest->overridden)
        find(sink, NULL, "The program sets %s itself, so %s is not what its name says.",
             text_of(contest->overridden, "overridden"), text_of(contest->overridden, "configuration"));
    for (size_t i = contest->first_knee; i < contest->knees_end; i++)
        name_knee(sink, contest->rows, json_object_array_get_idx(knees, i));
    /* The fastest point of a curve is as a rule just its largest limit, and the knee is the better advice. */
    if (is_service_row(contest->first))
        state_verdicts(sink, contest);
    else if (contest->winner &&
             (contest->first_knee == contest->knees_end || !json_object_object_get(contest->winner, "curve")))
        name_winner(sink, contest);
    else if (contest->slower && !contest->unclear && !contest->winner)
        find(sink, NULL, "Everything else was slower than %s.", baseline);
}

static bool varies_in_size(const json_object *rows) {
    const json_object *first = json_object_array_get_idx(rows, 0), *row;
    for (size_t i = 1; (row = json_object_array_get_idx(rows, i)); i++)
        if (event_figure(row, "threads") != event_figure(first, "threads") ||
            event_figure(row, "scale") != event_figure(first, "scale"))
            return true;
    return false;
}

void findings_of_rows(json_object *findings, const json_object *rows, const json_object *knees) {
    bool names_sizes = varies_in_size(rows);
    size_t count = json_object_array_length(rows), contests = 0, undecided = 0, knee = 0;
    struct contest last_undecided = {0};
    for (size_t i = 0; i < count; contests++) {
        struct contest contest = {rows, i, .first = json_object_array_get_idx(rows, i)};
        while (i < count && is_same_job(contest.first, json_object_array_get_idx(rows, i)))
            enter_contest(&contest, json_object_array_get_idx(rows, i++));
        contest.to = i;
        contest.first_knee = knee;
        while (knee < json_object_array_length(knees) &&
               event_figure(json_object_array_get_idx(knees, knee), "row") < (double)i)
            knee++;
        contest.knees_end = knee;
        judge_contest(findings, &contest, knees, names_sizes);
        if (contest.unclear && !contest.winner) {
            last_undecided = contest;
            undecided++;
        }
    }
    char subject[64];
    snprintf(subject, sizeof subject, "%zu of %zu workloads", undecided, contests);
    if (undecided)
        find((struct sink){findings, contests > 1 ? subject : text_of(last_undecided.first, "workload")},
             NULL, "Nothing was clearly faster than %s. More --runs would show smaller differences.",
             baseline_of(&last_undecided));
}

void findings_of_tuning(json_object *findings, const json_object *tuning) {
    const json_object *before = json_object_object_get(tuning, "baseline"),
                      *after = json_object_object_get(tuning, "best");
    struct sink sink = {findings, text_of(before, "workload")};
    struct advice advice = settings_of(tuning);
    char speed[1024];
    if (is_service_row(before))
        snprintf(speed, sizeof speed, "the requests a second from %.0f to %.0f",
                 event_figure(before, "requests_per_s"), event_figure(after, "requests_per_s"));
    else
        snprintf(speed, sizeof speed, "the time from %.3f to %.3f s", event_figure(before, "wall_s"),
                 event_figure(after, "wall_s"));
    if (!event_figure(tuning, "meets_ceilings"))
        find(sink, NULL, "Tuning found nothing that stays under the ceilings.");
    else if (!event_figure(tuning, "improved"))
        find(sink, NULL, "Tuning found nothing clearly better than the starting point.");
    else if (event_figure(before, "failed"))
        find(sink, &advice, "Tuning found settings that work. The starting point failed: %s",
             text_of(before, "error"));
    else
        find(sink, &advice,
             "Tuning took %s, the longest pause from %.1f to %.1f ms, and memory from %.0f to %.0f MiB.",
             speed, event_figure(worst_of(before), "pause_max_ms"),
             event_figure(worst_of(after), "pause_max_ms"), event_figure(before, "max_rss_mib"),
             event_figure(after, "max_rss_mib"));
}
