/* Prints Prometheus's text format. Every name gets "harrow_" in front. No state; any thread. */
#ifndef CONTROL_PROMETHEUS_H
#define CONTROL_PROMETHEUS_H

#include <stdint.h>
#include <stdio.h>

struct family {
    FILE *out;
    const char *name;
};

struct family family_begin(FILE *out, const char *name, const char *type, const char *help);

void family_print_number(struct family family, uint64_t value);
void family_print_seconds(struct family family, uint64_t duration_ns);
/* `text` is one of our own words, which needs no escaping. */
void family_print_labelled(struct family family, const char *label, const char *text, uint64_t value);

#endif
