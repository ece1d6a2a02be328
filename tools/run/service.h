/* The life of a service that is measured: started, awaited, warmed up, loaded and stopped. Any sign that it
 * did not serve well is a failure. One thread may enter. */
#ifndef TOOLS_RUN_SERVICE_H
#define TOOLS_RUN_SERVICE_H

#include "bench/measurement.h"
#include "tools/run/http_probe.h"
#include "tools/run/process.h"

struct service {
    const struct http_load *load;
    const char *folder; /* where files may be left */
    double timeout_s;   /* for its first answer */
    struct process process;
    struct http_probe probe;
    uint64_t loaded_from_ns, loaded_until_ns;
};

/* Returns once it is warm. It must be stopped after a failure too. */
bool service_start(struct service *service, const struct launch *launch, const struct http_load *load,
                   const char *folder, harrow_error *error);

/* Sets the rate, latencies, time and CPU time of the load among `metrics`, and the peak of memory so far. */
bool service_load(struct service *service, double *metrics, harrow_error *error);

void service_stop(struct service *service);

#endif
