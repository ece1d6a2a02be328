/* A running collector's figures as Prometheus text, whatever its host. Any thread may enter; it waits for a
 * collection that is under way. */
#ifndef CONTROL_METRICS_H
#define CONTROL_METRICS_H

#include <stdbool.h>
#include <stdio.h>

struct instance;

/* In seconds. Each is spelt out, since the program's locale would change a printed fraction. */
extern const char *const pause_bound_texts[];

/* Returns false if there is no memory. */
bool control_print_metrics(struct instance *instance, FILE *out);

#endif
