/* The figures of other processes as Prometheus text. Only numbers are taken from them. No state; any thread.
 */
#ifndef DAEMON_PROCESS_METRICS_H
#define DAEMON_PROCESS_METRICS_H

#include "daemon/budget.h"

#include <json-c/json.h>
#include <stdio.h>

/* `statuses` is as remote_statuses gives it. */
void process_metrics_print(FILE *out, const json_object *statuses, struct budget *budget);

#endif
