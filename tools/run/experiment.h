/* Measures every job under every configuration, in rounds.
 *
 * A round gives each pair one run, and runs the configurations of a job back to back, so that run i of
 * two series saw much the same machine and the two can be paired. One thread uses an experiment. */
#ifndef TOOLS_RUN_EXPERIMENT_H
#define TOOLS_RUN_EXPERIMENT_H

#include "bench/measurement.h"
#include "bench/workload.h"
#include "tools/run/statistics.h"

enum { MAX_ROUNDS = 1000, MAX_ASSIGNMENTS = 16 };

struct configuration {
    const char *name;
    bool server;                          /* the backend that its settings resolve to */
    const struct assignment *assignments; /* what sets it apart from the others */
    size_t assignment_count;
    char *const *peer; /* a command that is run in place of the job; or NULL */
    bool is_stock;     /* the peer stands for .NET's own collector, so it must not use Harrow */
    const struct configuration *rival; /* of the same plan, to be its baseline; or NULL */
};

/* The runs of one job under one configuration. It ends at its first failure. */
struct series {
    const struct job *job;
    const struct configuration *configuration;
    const struct series *baseline;       /* the same job under its rival, or the first that has not failed */
    const struct series *fewest_threads; /* the same but for its thread count; may be this one */
    const struct series *least_scale;    /* the same but for its scale; may be this one */
    struct measurement *runs;
    size_t run_count;
    bool failed;
    harrow_error error;
};

struct experiment_plan {
    const struct job *jobs;
    size_t job_count;
    const struct configuration *configurations;
    size_t configuration_count;
    unsigned min_rounds;  /* more are run while some ratio is unsettled */
    unsigned max_rounds;  /* from 1 to MAX_ROUNDS */
    double time_budget_s; /* after `sure_rounds`, start none that would end later than this */
    unsigned sure_rounds;
    enum metric compared;    /* whose ratios must settle */
    bool (*must_stop)(void); /* optional; asked after each run, which is dropped if it failed */
    /* Makes the series' next run. */
    bool (*measure)(void *context, const struct series *series, struct measurement *measurement,
                    harrow_error *error);
    void *context;
};

struct experiment {
    struct series *series; /* by job, then by configuration */
    size_t series_count;
    struct measurement *all_runs;
    unsigned rounds; /* begun */
    bool was_stopped;
};

/* Returns false only if there is no memory: a run that fails is recorded in its series. */
bool experiment_run(struct experiment *experiment, const struct experiment_plan *plan);
void experiment_release(struct experiment *experiment);

/* All NAN if the series failed, has no run, or its workload lacks the metric. */
struct summary series_summary(const struct series *series, enum metric metric);
/* Of the ratios of each run's time to that of the baseline's run in the same round. NAN if either failed, and
 * for a service. */
struct summary series_time_ratio(const struct series *series);
/* The same for any metric, and its confidence interval. */
struct summary series_ratio(const struct series *series, enum metric metric);
struct interval series_ratio_interval(const struct series *series, enum metric metric);
enum judgement { JUDGED_UNCLEAR, JUDGED_BETTER, JUDGED_WORSE };
/* Against the baseline, by that interval. */
enum judgement series_judge(const struct series *series, enum metric metric);
/* What says how fast a job ran. A service is loaded for a fixed time, so it is not that. */
enum metric job_speed_metric(const struct job *job);
/* A setting of its configuration that the program fixed otherwise itself; or NULL. */
const char *series_overridden_setting(const struct series *series);
/* "baseline", "faster", "slower", "no clear difference" or "failed". */
const char *series_verdict(const struct series *series);
/* Work done per second, against the series with the fewest threads; and that for each added thread. */
double series_speedup(const struct series *series);
struct interval series_speedup_interval(const struct series *series);
double series_efficiency(const struct series *series);
/* Time per operation, or peak memory per live byte, against the series at the least scale. */
double series_cost_of_scale(const struct series *series, enum metric metric);
/* The geometric mean over the jobs of the median time ratio. NAN if any of them is. */
double experiment_time_ratio(const struct experiment *experiment, const struct configuration *configuration);

#endif
