/* Loads a service with wrk, and reads what that measured. One thread may enter. */
#ifndef TOOLS_RUN_WRK_H
#define TOOLS_RUN_WRK_H

#include "bench/measurement.h"

struct wrk_run {
    const char *url;
    unsigned connections, duration_s;
    unsigned timeout_s; /* of a request */
    const char *folder; /* where it may leave a file */
};

/* Sets the rate and the latencies among `metrics`. Fails if any request did, since an error can be cheaper
 * than an answer. */
bool wrk_measure(const struct wrk_run *run, double *metrics, harrow_error *error);

#endif
