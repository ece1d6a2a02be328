/* A running collector's figures as Prometheus text, whatever its host. Any thread may enter; it waits for a
 * collection that is under way. */
#ifndef CONTROL_METRICS_H
#define CONTROL_METRICS_H

#include <stdbool.h>
#include <stdio.h>

struct instance;

/* Returns false if there is no memory. */
bool control_print_metrics(struct instance *instance, FILE *out);

#endif
