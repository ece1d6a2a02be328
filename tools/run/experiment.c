/* Schedules an experiment's runs and summarizes them. How a run is made is the plan's business.
 * Every series that has not failed holds one run for each round, but for the last if it was stopped. One
 * thread uses an experiment. */
#include "tools/run/experiment.h"

#include "config/table.h"
#include "os/clock.h"
#include "os/messages.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const struct summary no_summary = {NAN, NAN, NAN};

/* Jobs come in ascending order of threads and scale, so the first match is the least. */
static void find_relatives(struct series *series, const struct series *first) {
    for (const struct series *other = series; other >= first; other--) {
        if (other->configuration != series->configuration || other->job->name != series->job->name)
            continue;
        if (other->job->scale == series->job->scale)
            series->fewest_threads = other;
        if (other->job->threads == series->job->threads)
            series->least_scale = other;
    }
}

static bool lay_out_series(struct experiment *experiment, const struct experiment_plan *plan) {
    size_t count = plan->job_count * plan->configuration_count;
    *experiment = (struct experiment){
        .series = calloc(count, sizeof *experiment->series),
        .series_count = count,
        .all_runs = calloc(count * plan->max_rounds, sizeof *experiment->all_runs),
    };
    if (!experiment->series || !experiment->all_runs) {
        experiment_release(experiment);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        size_t column = i % plan->configuration_count;
        experiment->series[i] = (struct series){
            .job = &plan->jobs[i / plan->configuration_count],
            .configuration = &plan->configurations[column],
            .baseline = &experiment->series[i - column],
            .runs = &experiment->all_runs[i * plan->max_rounds],
        };
        find_relatives(&experiment->series[i], experiment->series);
    }
    return true;
}

/* Most thread counts have no known checksum, but the runs of a job must still agree with each other. */
static bool agrees_with_first_run(struct series *series, const struct measurement *run) {
    const struct series *earlier = series->baseline->run_count > 0 ? series->baseline : series;
    if (earlier->run_count == 0 || series->configuration->peer || earlier->configuration->peer ||
        earlier->runs[0].checksum == run->checksum)
        return true;
    return fail_with(&series->error,
                     "checksum %016" PRIx64 " differs from %016" PRIx64 " in the first %s run", run->checksum,
                     earlier->runs[0].checksum, earlier->configuration->name);
}

static void extend_series(struct experiment *experiment, struct series *series,
                          const struct experiment_plan *plan) {
    if (series->failed || experiment->was_stopped)
        return;
    struct measurement *run = &series->runs[series->run_count];
    bool is_measured =
        plan->measure(plan->context, series, run, &series->error) && agrees_with_first_run(series, run);
    experiment->was_stopped = plan->must_stop && plan->must_stop();
    series->run_count += is_measured;
    series->failed = !is_measured && !experiment->was_stopped;
}

static void choose_baseline(struct series *row, size_t columns) {
    size_t first = 0;
    while (first < columns && row[first].failed)
        first++;
    for (size_t i = 0; i < columns; i++) {
        const struct configuration *rival = row[i].configuration->rival;
        row[i].baseline = &row[rival ? (size_t)(rival - row->configuration) : first % columns];
        /* Another rival would answer another question. */
        if (rival && row[i].baseline->failed)
            row[i].baseline = &row[i];
    }
}

/* Every other round goes backwards, so that no configuration always inherits a warm or a busy machine. */
static void run_round(struct experiment *experiment, const struct experiment_plan *plan) {
    size_t columns = plan->configuration_count;
    bool backwards = experiment->rounds % 2 == 1;
    for (size_t row = 0; row < plan->job_count; row++)
        for (size_t i = 0; i < columns; i++)
            extend_series(experiment, &experiment->series[row * columns + (backwards ? columns - 1 - i : i)],
                          plan);
    for (size_t row = 0; row < plan->job_count; row++)
        choose_baseline(&experiment->series[row * columns], columns);
    experiment->rounds++;
}

static bool is_settled(const struct experiment *experiment, enum metric metric) {
    for (const struct series *series = experiment->series;
         series < experiment->series + experiment->series_count; series++)
        if (!series->failed && !series->baseline->failed &&
            !interval_is_settled(series_ratio_interval(series, metric)))
            return false;
    return true;
}

static bool wants_another_round(const struct experiment *experiment, const struct experiment_plan *plan,
                                double would_end_s) {
    if (experiment->was_stopped || experiment->rounds >= plan->max_rounds)
        return false;
    if (experiment->rounds < plan->sure_rounds)
        return true;
    return would_end_s < plan->time_budget_s &&
           (experiment->rounds < plan->min_rounds || !is_settled(experiment, plan->compared));
}

bool experiment_run(struct experiment *experiment, const struct experiment_plan *plan) {
    if (!lay_out_series(experiment, plan))
        return false;
    uint64_t start_ns = now_ns();
    double longest_round_s = 0;
    do {
        uint64_t round_start_ns = now_ns();
        run_round(experiment, plan);
        longest_round_s = fmax(longest_round_s, seconds_since(round_start_ns));
    } while (wants_another_round(experiment, plan, seconds_since(start_ns) + longest_round_s));
    return true;
}

void experiment_release(struct experiment *experiment) {
    free(experiment->series);
    free(experiment->all_runs);
    *experiment = (struct experiment){0};
}

struct summary series_summary(const struct series *series, enum metric metric) {
    if (series->failed || series->run_count == 0 || isnan(series->runs[0].metrics[metric]))
        return no_summary;
    double values[MAX_ROUNDS];
    for (size_t i = 0; i < series->run_count; i++)
        values[i] = series->runs[i].metrics[metric];
    return summarize(values, series->run_count);
}

/* Returns how many there are. A program that never paused has a figure of 0, hence the floor. */
static size_t pair_up(const struct series *series, const struct series *other, enum metric metric,
                      double *ratios) {
    const double least_figure = 1e-6;
    size_t count = 0;
    for (; !series->failed && !other->failed && count < series->run_count && count < other->run_count;
         count++)
        ratios[count] = fmax(series->runs[count].metrics[metric], least_figure) /
                        fmax(other->runs[count].metrics[metric], least_figure);
    return count;
}

static struct summary paired_ratio(const struct series *series, const struct series *other,
                                   enum metric metric) {
    double ratios[MAX_ROUNDS];
    size_t count = pair_up(series, other, metric, ratios);
    return count ? summarize(ratios, count) : no_summary;
}

struct summary series_ratio(const struct series *series, enum metric metric) {
    return paired_ratio(series, series->baseline, metric);
}

struct summary series_time_ratio(const struct series *series) {
    return series->job->load ? no_summary : series_ratio(series, METRIC_WALL_S);
}

struct interval series_ratio_interval(const struct series *series, enum metric metric) {
    double ratios[MAX_ROUNDS];
    return ratio_interval(ratios, pair_up(series, series->baseline, metric, ratios));
}

enum judgement series_judge(const struct series *series, enum metric metric) {
    enum difference difference = interval_difference(series_ratio_interval(series, metric));
    if (difference == DIFFERENCE_UNCLEAR)
        return JUDGED_UNCLEAR;
    return (difference == DIFFERENCE_HIGHER) == (metric == METRIC_REQUESTS_PER_S) ? JUDGED_BETTER
                                                                                  : JUDGED_WORSE;
}

enum metric job_speed_metric(const struct job *job) {
    return job->load ? METRIC_REQUESTS_PER_S : METRIC_WALL_S;
}

const char *series_overridden_setting(const struct series *series) {
    const struct configuration *configuration = series->configuration;
    for (size_t i = 0; i < configuration->assignment_count && series->run_count && !configuration->peer;
         i++) {
        enum setting_id id;
        /* The backend can differ with no request overridden, as when a program keeps to one processor. */
        if (setting_find(configuration->assignments[i].name, &id) && id < SETTING_COUNT &&
            ((series->runs[0].overridden >> id & 1) ||
             (id == SETTING_SERVER && series->runs[0].server != configuration->server)))
            return setting_name(id);
    }
    return NULL;
}

const char *series_verdict(const struct series *series) {
    static const char *const verdicts[] = {
        [JUDGED_UNCLEAR] = "no clear difference", [JUDGED_BETTER] = "faster", [JUDGED_WORSE] = "slower"};
    if (series->failed)
        return "failed";
    return series == series->baseline ? "baseline"
                                      : verdicts[series_judge(series, job_speed_metric(series->job))];
}

/* Some workloads divide their work among the threads and some multiply it, so work is counted in objects. */
double series_speedup(const struct series *series) {
    const struct series *fewest = series->fewest_threads;
    return paired_ratio(fewest, series, METRIC_WALL_S).median * (double)series->runs[0].allocations /
           (double)fewest->runs[0].allocations;
}

struct interval series_speedup_interval(const struct series *series) {
    const struct series *fewest = series->fewest_threads;
    double ratios[MAX_ROUNDS],
        work = (double)series->runs[0].allocations / (double)fewest->runs[0].allocations;
    struct interval interval = ratio_interval(ratios, pair_up(fewest, series, METRIC_WALL_S, ratios));
    return (struct interval){interval.low * work, interval.high * work};
}

double series_efficiency(const struct series *series) {
    return series_speedup(series) * series->fewest_threads->job->threads / series->job->threads;
}

double series_cost_of_scale(const struct series *series, enum metric metric) {
    return paired_ratio(series, series->least_scale, metric).median * series->least_scale->job->scale /
           series->job->scale;
}

double experiment_time_ratio(const struct experiment *experiment, const struct configuration *configuration) {
    double log_sum = 0;
    double jobs = 0;
    for (size_t i = 0; i < experiment->series_count; i++) {
        if (experiment->series[i].configuration == configuration) {
            log_sum += log(series_time_ratio(&experiment->series[i]).median);
            jobs++;
        }
    }
    return exp(log_sum / jobs);
}
