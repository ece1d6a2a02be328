/* Built-in workloads on the daemon's heap: one at a time, and a record of the latest. Any thread may enter.
 */
#ifndef DAEMON_RUNS_H
#define DAEMON_RUNS_H

#include "bench/measurement.h"

#include <pthread.h>

enum { KEPT_RUNS = 64, MAX_RUN_THREADS = 256, MAX_RUN_NAME_BYTES = 256 };

enum run_state { RUN_RUNNING, RUN_DONE, RUN_FAILED, RUN_CANCELED };

struct run_record {
    uint64_t id; /* from 1 */
    char name[MAX_RUN_NAME_BYTES];
    struct job job;
    struct run_watch watch;
    enum run_state state;
    struct measurement measurement; /* once done */
    harrow_error error;             /* once failed */
};

struct runs {
    harrow_heap *heap;
    unsigned default_threads;
    pthread_mutex_t lock; /* guards the rest, but for the running record's job and watch */
    uint64_t count;
    struct run_record records[KEPT_RUNS]; /* a ring */
    pthread_t thread;
    bool has_thread;
};

enum run_start { RUN_STARTED, RUN_BAD_REQUEST, RUN_BUSY, RUN_NO_THREAD };

void runs_init(struct runs *runs, harrow_heap *heap, unsigned default_threads);

/* Cancels what is running, and waits for it. No other thread may still enter. */
void runs_stop(struct runs *runs);

/* `request` has "workload", and perhaps "size", "threads", "scale" and "repeat". */
enum run_start runs_start(struct runs *runs, json_object *request, uint64_t *id, harrow_error *error);

/* The run ends soon afterwards. One that has ended, or is not kept, is left alone. */
void runs_cancel(struct runs *runs, uint64_t id);

/* NULL if there is no such run. */
json_object *runs_describe(struct runs *runs, uint64_t id);

/* An array, the latest first. */
json_object *runs_describe_all(struct runs *runs);

#endif
