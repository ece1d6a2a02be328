/* See event_log.h. Every value is a number or a name of ours, so nothing needs escaping. Numbers are printed
 * from integers, which the program's locale cannot change. */
#include "core/observe/event_log.h"

#include "os/files.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long a write may take and still be waited for. Whoever asks for a collection may read the log next. */
enum { PATIENCE_NS = NS_PER_MS, INDUCED_PATIENCE_NS = 200 * NS_PER_MS };

static const char *const area_names[] = {"gen0", "gen1", "gen2", "large", "pinned"};

/* A line of its own for the end of the run would upset readers that expect a line for each collection. So
 * every line ends in a blank of fixed width, and the last one's is filled in. */
static const char blank_ending[] = ",\"end_ms\":null            }\n";

static size_t print_ending(uint64_t age_ns, char ending[SPOOL_ENDING_BYTES]) {
    uint64_t age_us = age_ns / NS_PER_US;
    int length = snprintf(ending, SPOOL_ENDING_BYTES, ",\"end_ms\":%12" PRIu64 ".%03" PRIu64 "}\n",
                          age_us / 1000, age_us % 1000);
    CHECK(length == sizeof blank_ending - 1); /* twelve digits last for 31 years */
    return (size_t)length;
}

bool event_log_open(struct event_log *log, const char *pattern) {
    char path[PATH_MAX];
    if (!file_path_from_pattern(path, NULL, pattern))
        return false;
    log->spool = spool_open(path, "the event log", print_ending, log->created_ns);
    store_relaxed(&log->heap_number, log->spool ? spool_heap_number(log->spool) : 0);
    return log->spool != NULL;
}

void event_log_close(struct event_log *log) {
    spool_close(log->spool);
    log->spool = NULL;
}

void event_log_forget(struct event_log *log) {
    spool_forget(log->spool);
    log->spool = NULL;
}

static void write_ms(FILE *file, const char *separator, const char *name, uint64_t duration_ns) {
    fprintf(file, "%s\"%s\":%" PRIu64 ".%06" PRIu64, separator, name, duration_ns / NS_PER_MS,
            duration_ns % NS_PER_MS);
}

static void write_by_area(FILE *file, const char *name, const size_t *bytes) {
    fprintf(file, ",\"%s\":", name);
    for (enum area area = 0; area < AREA_COUNT; area++)
        fprintf(file, "%c\"%s\":%zu", area ? ',' : '{', area_names[area], bytes[area]);
    fputc('}', file);
}

static void write_by_generation(FILE *file, const char *name, const size_t *bytes) {
    fprintf(file, ",\"%s\":[%zu,%zu,%zu]", name, bytes[GEN0], bytes[GEN1], bytes[GEN2]);
}

static void write_pauses(FILE *file, const struct collection_record *record) {
    for (unsigned i = 0; i < record->pause_count; i++) {
        const struct pause_record *pause = &record->pauses[i];
        write_ms(file, i ? ",{" : ",\"pauses\":[{", "start_ms", pause->start_ns);
        write_ms(file, ",", "pause_ms", pause->total_ns);
        if (pause->predicted_ns)
            write_ms(file, ",", "predicted_ms", pause->predicted_ns);
        for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
            write_ms(file, phase ? "," : ",\"phase_ms\":{", phase_name(phase), pause->phase_ns[phase]);
        fputs("}}", file);
    }
    fputc(']', file);
    write_ms(file, ",", "serial_ms", record->serial_ns);
    if (record->background) {
        write_ms(file, ",", "background_mark_ms", record->background_mark_ns);
        write_ms(file, ",", "background_sweep_ms", record->background_sweep_ns);
        write_ms(file, ",", "throttle_ms", record->throttle_ns);
    }
}

static void write_workers(FILE *file, const struct worker_record *workers, unsigned count) {
    fputs(",\"workers\":[", file);
    for (unsigned i = 0; i < count; i++) {
        fprintf(file, "%s{\"heap\":%u,\"traced_bytes\":%zu,\"steals\":%" PRIu64, i ? "," : "",
                workers[i].index, workers[i].traced_bytes, workers[i].steals);
        write_ms(file, ",", "busy_ms", workers[i].busy_ns);
        write_ms(file, ",", "wait_ms", workers[i].wait_ns);
        fputc('}', file);
    }
    fputc(']', file);
}

static void write_settings(FILE *file, const struct event_log *log, const struct collection_record *record) {
    const struct tuning *tuning = &record->tuning;
    size_t min_bytes[GENERATION_COUNT], max_bytes[GENERATION_COUNT];
    for (enum generation gen = GEN0; gen <= GEN2; gen++)
        min_bytes[gen] = tuning->budgets[gen].min_bytes, max_bytes[gen] = tuning->budgets[gen].max_bytes;
    write_ms(file, ",\"settings\":{", "pause_goal_ms", pause_goal_in_force_ns(tuning));
    fprintf(file, ",\"concurrent\":%s,\"latency_mode\":%d,\"conserve_memory\":%u",
            log->is_concurrent ? "true" : "false", tuning->latency_mode, tuning->conserve_memory);
    fprintf(file, ",\"hard_limit_bytes\":%zu,\"soft_limit_bytes\":%zu", record->hard_limit_bytes,
            tuning->soft_limit_bytes);
    write_by_generation(file, "min_budget_bytes", min_bytes);
    write_by_generation(file, "max_budget_bytes", max_bytes);
    fprintf(file, "},\"processors\":%u", log->processor_count);
}

void event_log_print(FILE *file, const struct event_log *log, const struct collection_record *record,
                     const struct worker_record *workers) {
    fprintf(file,
            "{\"version\":%d,\"index\":%" PRIu64 ",\"generation\":%d,\"reason\":\"%s\",\"background\":%s",
            EVENT_LOG_VERSION, record->index, record->generation, reason_name(record->reason),
            record->background ? "true" : "false");
    write_ms(file, ",", "pause_ms", record_longest_pause_ns(record));
    write_ms(file, ",", "start_ms", record->pauses[0].start_ns);
    fprintf(file, ",\"backend\":\"%s\",\"heaps\":%u,\"compacted\":%s,\"tenured\":%s", log->backend,
            log->nursery_count, record->compacted ? "true" : "false",
            record->promoted_untraced ? "true" : "false");
    fprintf(file, ",\"direct\":%s,\"active_heaps\":%u", record->is_direct ? "true" : "false",
            record->nurseries_in_use);
    if (record->is_goal_bound)
        fputs(",\"goal_bound\":true", file);
    if (load_relaxed(&log->heap_number) > 1)
        fprintf(file, ",\"heap_number\":%u", load_relaxed(&log->heap_number));
    if (record->cycle)
        fprintf(file, ",\"cycle\":%" PRIu64, record->cycle);
    write_ms(file, ",", "stall_max_ms", record->stall_max_ns);
    write_pauses(file, record);
    write_by_area(file, "before_bytes", record->before.object_bytes);
    write_by_area(file, "after_bytes", record->after.object_bytes);
    write_by_area(file, "free_bytes", record->after.free_bytes);
    write_by_generation(file, "condemned_bytes", record->condemned_bytes);
    write_by_generation(file, "survived_bytes", record->survived_bytes);
    write_by_generation(file, "budget_bytes", record->budget_bytes);
    fprintf(file, ",\"allocated_bytes\":%zu,\"committed_bytes\":%zu,\"pinned_objects\":%zu",
            record->allocated_bytes, record->committed_bytes, record->pinned_objects);
    fprintf(file, ",\"dirty_cards\":%zu,\"finalizers_pending\":%zu", record->dirty_cards,
            record->finalizers_pending);
    fprintf(file, ",\"young_handles\":%zu", record->young_handles);
    write_ms(file, ",", "work_ms", record_work_ns(record));
    write_ms(file, ",\"most_held_ms\":{", "10", record->most_held_ns[WINDOW_10_MS]);
    write_ms(file, ",", "100", record->most_held_ns[WINDOW_100_MS]);
    fputc('}', file);
    write_settings(file, log, record);
    if (*log->overridden)
        fprintf(file, ",\"overridden\":[%s]", log->overridden);
    write_workers(file, workers, record->worker_count);
    fputs(blank_ending, file);
}

void event_log_observe(void *self, const struct event *event) {
    struct event_log *log = self;
    if (event->kind != EVENT_COLLECTION_PUBLISHED || !log->spool)
        return;
    char *line = NULL;
    size_t bytes;
    FILE *file = open_memstream(&line, &bytes);
    if (!file)
        return;
    event_log_print(file, log, event->record, event->workers);
    bool is_whole = !ferror(file);
    if (fclose(file) == 0 && is_whole)
        spool_add(log->spool, line, bytes);
    free(line);
    spool_wait(log->spool, event->record->reason == REASON_INDUCED ? INDUCED_PATIENCE_NS : PATIENCE_NS);
}
