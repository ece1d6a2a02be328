/* See prometheus.h. */
#include "control/prometheus.h"

#include "os/clock.h"

#include <inttypes.h>

struct family family_begin(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP harrow_%s %s\n# TYPE harrow_%s %s\n", name, help, name, type);
    return (struct family){out, name};
}

void family_print_number(struct family family, uint64_t value) {
    fprintf(family.out, "harrow_%s %" PRIu64 "\n", family.name, value);
}

/* From integers, which the program's locale cannot change. */
void family_print_seconds(struct family family, uint64_t duration_ns) {
    fprintf(family.out, "harrow_%s %" PRIu64 ".%09" PRIu64 "\n", family.name, duration_ns / NS_PER_S,
            duration_ns % NS_PER_S);
}

void family_print_labelled(struct family family, const char *label, const char *text, uint64_t value) {
    fprintf(family.out, "harrow_%s{%s=\"%s\"} %" PRIu64 "\n", family.name, label, text, value);
}
