/* The command line. Immutable once parsed. */
#ifndef DAEMON_OPTIONS_H
#define DAEMON_OPTIONS_H

#include <harrow/config.h>

enum { MIN_TOKEN_BYTES = 16, MAX_TOKEN_BYTES = 256 };

struct daemon_options {
    const char *listen;
    const char *config_path;
    const char **assignments; /* each Name=Value */
    size_t assignment_count;
    char token[MAX_TOKEN_BYTES + 1]; /* empty if there is none */
    uint64_t cache_bytes;
    uint64_t memory_budget_bytes; /* 0: none */
    uint64_t threads;             /* 0: one for each usable processor */
    uint64_t max_connections;
    uint64_t idle_timeout_ns;
};

/* Answers --help and --version itself, and exits. After a failure too, the options must be released. */
bool daemon_options_parse(struct daemon_options *options, int argc, char **argv, harrow_error *error);
void daemon_options_release(struct daemon_options *options);

/* Reads the config file, and adds each --set. NULL on failure. */
harrow_config *daemon_options_config(const struct daemon_options *options, harrow_error *error);

#endif
