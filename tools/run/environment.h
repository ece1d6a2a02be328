/* The environment for a program that this process starts, with settings for Harrow in it. One thread uses
 * each. */
#ifndef TOOLS_RUN_ENVIRONMENT_H
#define TOOLS_RUN_ENVIRONMENT_H

#include "bench/request.h"

#include <stdbool.h>
#include <stddef.h>

struct environment {
    char *envz;
    size_t length;
    char **entries;
    bool has_failed; /* for want of memory, or of a working folder */
};

/* A copy of this process's. */
struct environment environment_inherit(void);
void environment_release(struct environment *environment);

void environment_set(struct environment *environment, const char *variable, const char *value);
void environment_unset(struct environment *environment, const char *variable);

/* `config_path` may be NULL. Each replaces whatever variable set the same thing, however that was spelt. */
void environment_add_settings(struct environment *environment, const char *config_path,
                              const struct assignment *assignments, size_t count);

/* In the form of environ, until the next change. NULL if any call has failed. */
char **environment_entries(struct environment *environment);

#endif
