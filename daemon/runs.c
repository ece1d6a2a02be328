/* See runs.h. */
#include "daemon/runs.h"

#include "daemon/log.h"
#include "os/messages.h"
#include "tools/run/measure.h"
#include "tools/run/results_json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const state_names[] = {
    [RUN_RUNNING] = "running", [RUN_DONE] = "done", [RUN_FAILED] = "failed", [RUN_CANCELED] = "canceled"};

/* ---- Reading a request ---- */

static bool read_count(const char *key, json_object *value, unsigned most, unsigned *count,
                       harrow_error *error) {
    int64_t number = json_object_get_int64(value);
    *count = (unsigned)number;
    return (json_object_is_type(value, json_type_int) && number >= 1 && number <= most) ||
           fail_with(error, "\"%s\" takes a whole number from 1 to %u", key, most);
}

static bool read_size(const char *text, enum workload_size *size, harrow_error *error) {
    for (*size = 0; *size < SIZE_COUNT; ++*size)
        if (strcasecmp(text, workload_size_name(*size)) == 0)
            return true;
    return fail_with(error, "\"size\" takes \"small\" or \"std\"");
}

static bool read_member(struct job *job, const char *key, json_object *value, harrow_error *error) {
    if (!value)
        return true;
    if (strcasecmp(key, "workload") == 0)
        return (job->name = json_object_get_string(value));
    if (strcasecmp(key, "size") == 0)
        return read_size(json_object_get_string(value), &job->size, error);
    if (strcasecmp(key, "threads") == 0)
        return read_count(key, value, MAX_RUN_THREADS, &job->threads, error);
    if (strcasecmp(key, "scale") == 0)
        return read_count(key, value, MAX_SCALE, &job->scale, error);
    if (strcasecmp(key, "repeat") == 0)
        return read_count(key, value, MAX_REPEAT, &job->repeat, error);
    return fail_with(error, "unknown key \"%.80s\"; a run takes workload, size, threads, scale and repeat",
                     key);
}

/* The job's name points into the request. */
static bool read_job(struct job *job, json_object *request, harrow_error *error) {
    json_object_iter member;
    json_object_object_foreachC(request, member) {
        if (!read_member(job, member.key, member.val, error))
            return false;
    }
    if (!job->name)
        return fail_with(error, "a run needs a workload, as in {\"workload\": \"trees\"}");
    if (strlen(job->name) >= MAX_RUN_NAME_BYTES)
        return fail_with(error, "\"workload\" takes under %d bytes", MAX_RUN_NAME_BYTES);
    return (job->workload = workload_find(job->name, error));
}

/* ---- Running ---- */

/* Under the lock. */
static struct run_record *record_of(struct runs *runs, uint64_t id) {
    return id && runs->records[id % KEPT_RUNS].id == id ? &runs->records[id % KEPT_RUNS] : NULL;
}

static void *run_latest(void *argument) {
    struct runs *runs = argument;
    pthread_mutex_lock(&runs->lock);
    struct run_record *record = record_of(runs, runs->count);
    pthread_mutex_unlock(&runs->lock);

    bool is_done = measure_job(runs->heap, &record->job, &record->measurement, &record->error);
    enum run_state state = is_done ? RUN_DONE : record->watch.is_canceled ? RUN_CANCELED : RUN_FAILED;
    log_line("run %" PRIu64 " (%s): %s", record->id, record->name, is_done ? "done" : record->error.message);
    pthread_mutex_lock(&runs->lock);
    record->state = state;
    pthread_mutex_unlock(&runs->lock);
    return NULL;
}

static void join_thread(struct runs *runs) {
    if (runs->has_thread)
        pthread_join(runs->thread, NULL);
    runs->has_thread = false;
}

static enum run_start start_locked(struct runs *runs, const struct job *job, harrow_error *error) {
    const struct run_record *latest = record_of(runs, runs->count);
    if (latest && latest->state == RUN_RUNNING) {
        fail_with(error, "run %" PRIu64 " is still going; wait for it, or DELETE it", latest->id);
        return RUN_BUSY;
    }
    join_thread(runs);
    struct run_record *record = &runs->records[++runs->count % KEPT_RUNS];
    *record = (struct run_record){.id = runs->count, .job = *job};
    (void)snprintf(record->name, sizeof record->name, "%s", job->name);
    record->job.name = record->name;
    record->job.watch = &record->watch;
    if ((runs->has_thread = pthread_create(&runs->thread, NULL, run_latest, runs) == 0))
        return RUN_STARTED;
    fail_with(&record->error, "cannot start a thread");
    *error = record->error;
    record->state = RUN_FAILED;
    return RUN_NO_THREAD;
}

enum run_start runs_start(struct runs *runs, json_object *request, uint64_t *id, harrow_error *error) {
    struct job job = {.size = SIZE_STD, .threads = runs->default_threads, .scale = 1, .repeat = 1};
    if (!read_job(&job, request, error))
        return RUN_BAD_REQUEST;
    pthread_mutex_lock(&runs->lock);
    enum run_start outcome = start_locked(runs, &job, error);
    *id = runs->count;
    pthread_mutex_unlock(&runs->lock);
    return outcome;
}

void runs_cancel(struct runs *runs, uint64_t id) {
    pthread_mutex_lock(&runs->lock);
    struct run_record *record = record_of(runs, id);
    if (record)
        record->watch.is_canceled = true;
    pthread_mutex_unlock(&runs->lock);
}

void runs_init(struct runs *runs, harrow_heap *heap, unsigned default_threads) {
    *runs = (struct runs){heap, default_threads < MAX_RUN_THREADS ? default_threads : MAX_RUN_THREADS,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
}

void runs_stop(struct runs *runs) {
    runs_cancel(runs, runs->count);
    join_thread(runs);
}

/* ---- Describing ---- */

static json_object *describe(const struct run_record *record) {
    json_object *object = json_object_new_object();
    json_object_object_add(object, "id", json_object_new_uint64(record->id));
    json_object_object_add(object, "state", json_object_new_string(state_names[record->state]));
    json_object_object_add(
        object, "progress",
        json_number(record->state == RUN_DONE ? 1 : record->watch.done_per_mille / 1000.0));
    job_write_json(&record->job, object);
    if (record->state == RUN_DONE) {
        json_object *result = json_object_new_object();
        job_write_json(&record->job, result);
        measurement_write_json(&record->measurement, result);
        json_object_object_add(object, "result", result);
    } else if (record->state == RUN_FAILED) {
        json_object_object_add(object, "error", json_object_new_string(record->error.message));
    }
    return object;
}

json_object *runs_describe(struct runs *runs, uint64_t id) {
    pthread_mutex_lock(&runs->lock);
    const struct run_record *record = record_of(runs, id);
    json_object *object = record ? describe(record) : NULL;
    pthread_mutex_unlock(&runs->lock);
    return object;
}

json_object *runs_describe_all(struct runs *runs) {
    json_object *array = json_object_new_array();
    pthread_mutex_lock(&runs->lock);
    for (uint64_t id = runs->count; record_of(runs, id); id--)
        json_object_array_add(array, describe(record_of(runs, id)));
    pthread_mutex_unlock(&runs->lock);
    return array;
}
