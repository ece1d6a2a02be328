/* The plain values that describe a run to be made. */
#ifndef BENCH_REQUEST_H
#define BENCH_REQUEST_H

#include <stdbool.h>
#include <stddef.h>

enum workload_size { SIZE_STD, SIZE_SMALL, SIZE_COUNT };

enum { MAX_WORKLOAD_THREADS = 4096, MAX_SCALE = 1000, MAX_REPEAT = 1000 };

/* Lets another thread follow a run, and end it. */
struct run_watch {
    _Atomic unsigned done_per_mille;
    _Atomic bool is_canceled;
};

/* The requests under which a service is measured. */
struct http_load {
    const char *url;
    unsigned connections;
    unsigned warm_up_s, duration_s;
};

/* A workload and how much of it, or else a command. The counts are from 1 to their maxima. */
struct job {
    const struct workload *workload; /* NULL for a command */
    enum workload_size size;
    unsigned threads;
    unsigned scale;               /* multiplies operations and live data */
    unsigned repeat;              /* multiplies operations alone */
    const char *name;             /* as the user wrote it; a workload's may end in ":PARAMETERS" */
    char *const *command;         /* up to a NULL */
    struct run_watch *watch;      /* may be NULL */
    size_t min_heap_bytes;        /* the least limit under which it finishes, once that is known */
    const struct http_load *load; /* NULL unless the command is a service */
};

/* A setting as the user wrote it: Name=Value. */
struct assignment {
    const char *name;
    const char *value;
};

#endif
