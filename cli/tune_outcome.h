/* What `harrow tune` makes of its confirming runs, and how it says so. Main thread only. */
#ifndef CLI_TUNE_OUTCOME_H
#define CLI_TUNE_OUTCOME_H

#include "tools/run/experiment.h"
#include "tools/tune/tuner.h"

struct tune_outcome {
    const struct search *search;
    const struct experiment *experiment; /* the start, then the search's winner if it had one */
    const struct series *chosen;
    bool meets_ceilings;
    const char *path; /* of the file that was written, or NULL */
};

struct tune_outcome tune_judge(const struct search *search, const struct experiment *experiment);

json_object *tune_outcome_to_json(const struct tune_outcome *outcome);
void tune_print_outcome(const struct tune_outcome *outcome);

#endif
