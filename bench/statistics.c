/* Order statistics. No state; any thread. */
#include "bench/statistics.h"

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
