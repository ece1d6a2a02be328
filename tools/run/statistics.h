/* Summaries of samples. Every count is at least 1. No state; any thread. */
#ifndef TOOLS_RUN_STATISTICS_H
#define TOOLS_RUN_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

struct summary {
    double min;
    double median;
    double max;
};

void sort_ascending(double *values, size_t count);

/* The value at index count * per_mille / 1000, or the last. */
double sorted_percentile(const double *sorted, size_t count, unsigned per_mille);

/* Sorts `values`. The median of an even count is the mean of the middle two. */
struct summary summarize(double *values, size_t count);

/* Half the range, as a percentage of the median; 0 if the median is. */
double spread_percent(struct summary summary);

struct interval {
    double low, high;
};

/* For the typical ratio, with 95% confidence; NAN for a single one. Reorders `ratios`. */
struct interval ratio_interval(double *ratios, size_t count);

enum difference { DIFFERENCE_UNCLEAR, DIFFERENCE_LOWER, DIFFERENCE_HIGHER };

/* Clear only if the whole interval is 2% or more from 1. */
enum difference interval_difference(struct interval interval);

/* Whether more samples would be of little use: it is narrow, or far from 1 for its width. */
bool interval_is_settled(struct interval interval);

#endif
