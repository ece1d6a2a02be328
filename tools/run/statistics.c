/* Order statistics and confidence intervals. No state; any thread. */
#include "tools/run/statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare_doubles(const void *left, const void *right) {
    double first = *(const double *)left;
    double second = *(const double *)right;
    return (first > second) - (first < second);
}

void sort_ascending(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
}

double sorted_percentile(const double *sorted, size_t count, unsigned per_mille) {
    size_t index = count * per_mille / 1000;
    return sorted[index < count ? index : count - 1];
}

struct summary summarize(double *values, size_t count) {
    sort_ascending(values, count);
    return (struct summary){
        .min = values[0],
        .median = (values[(count - 1) / 2] + values[count / 2]) / 2,
        .max = values[count - 1],
    };
}

double spread_percent(struct summary summary) {
    return summary.median == 0 ? 0 : 50 * (summary.max - summary.min) / summary.median;
}

/* The 97.5th percentile of Student's t. From 3 degrees of freedom on, the series is within 1% of it. */
static double t_quantile(double freedom) {
    if (freedom < 3)
        return freedom < 2 ? 12.71 : 4.30;
    return 1.960 + (2.372 + (2.823 + 2.556 / freedom) / freedom) / freedom;
}

/* Tukey and McLaughlin's interval for the trimmed mean of the logarithms, which one disturbed run cannot
 * spoil. */
struct interval ratio_interval(double *ratios, size_t count) {
    if (count < 2)
        return (struct interval){NAN, NAN};
    double median = summarize(ratios, count).median, kept_sum = 0, sum = 0, square_sum = 0;
    size_t trimmed = count / 6;
    double kept = (double)(count - 2 * trimmed);
    for (size_t i = 0; i < count; i++) {
        double value = log(fmin(fmax(ratios[i], ratios[trimmed]), ratios[count - 1 - trimmed]));
        kept_sum += i >= trimmed && i < count - trimmed ? value : 0;
        sum += value;
        square_sum += value * value;
    }
    double deviations = fmax(square_sum - sum * sum / (double)count, 0);
    double margin = t_quantile(kept - 1) * sqrt(deviations / (kept * (kept - 1)));
    return (struct interval){fmin(exp(kept_sum / kept - margin), median),
                             fmax(exp(kept_sum / kept + margin), median)};
}

enum difference interval_difference(struct interval interval) {
    const double least_ratio = 1.02;
    if (interval.low > least_ratio)
        return DIFFERENCE_HIGHER;
    return interval.high < 1 / least_ratio ? DIFFERENCE_LOWER : DIFFERENCE_UNCLEAR;
}

bool interval_is_settled(struct interval interval) {
    const double narrow_ratio = 1.12;
    double width = interval.high / interval.low;
    return width < narrow_ratio || interval.low > width || interval.high < 1 / width;
}
