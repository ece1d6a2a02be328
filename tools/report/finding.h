/* Putting one finding into words, for the files behind findings.h. No state; any thread. */
#ifndef TOOLS_REPORT_FINDING_H
#define TOOLS_REPORT_FINDING_H

#include <json-c/json.h>

/* A smaller share of a run, or a smaller difference, would not be worth a change. */
static const double notable_percent = 5;

struct sink {
    json_object *findings;
    const char *subject;
};

/* Zeroed is empty. What does not fit is cut off. */
struct text {
    char bytes[2048];
};

__attribute__((format(printf, 2, 3))) void text_append(struct text *text, const char *format, ...);

struct advice {
    const char *improves; /* NULL: the settings were measured, and the finding says to what effect */
    struct text settings;
};

/* Adds a word such as "Gen0Size=8MB" to its settings, quoted if a shell would read more into it. */
__attribute__((format(printf, 2, 3))) void advise(struct advice *advice, const char *format, ...);

/* `advice` may be NULL, or have no settings. */
__attribute__((format(printf, 3, 4))) void find(struct sink sink, const struct advice *advice,
                                                const char *format, ...);

#endif
