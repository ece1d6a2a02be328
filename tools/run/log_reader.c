/* See log_reader.h. Parsing is nearly all of the cost, so a long log is shared out: each thread takes the
 * next batch of lines, parses it alone, and waits for its turn to show the events to the visitor. */
#include "tools/run/log_reader.h"

#include "bench/measurement.h"
#include "config/json_text.h"
#include "core/observe/event_log.h"
#include "os/messages.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_LINES = 64, BATCH_BYTES = 2 * MAX_EVENT_BYTES, BATCHES_READ_ALONE = 16, MAX_THREADS = 8 };

struct reading {
    const char *path;
    event_visitor *visit;
    void *context;
    harrow_error *error;
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t turn_passed;
    FILE *file;
    size_t lines_taken, lines_visited;
    size_t cut_line; /* 0, or a broken line that is forgiven if it proves to be the last */
    bool has_failed;
};

struct batch {
    size_t lines_before, count;
    char *lines[BATCH_LINES]; /* without leading space */
    json_object *events[BATCH_LINES];
    char text[BATCH_BYTES];
};

double event_figure(const json_object *object, const char *key) {
    double figure = json_object_get_double(json_object_object_get(object, key));
    return isfinite(figure) ? figure : 0;
}

bool is_event(const json_object *object) {
    return json_object_object_get(object, "pause_ms") && event_figure(object, "version") == EVENT_LOG_VERSION;
}

void event_add_costs(const json_object *event, double *metrics) {
    const json_object *held = json_object_object_get(event, "most_held_ms");
    if (!held)
        return;
    metrics[METRIC_GC_CPU_S] = fmax(metrics[METRIC_GC_CPU_S], 0) + event_figure(event, "work_ms") / 1000;
    metrics[METRIC_MMU_10_MS] =
        fmin(metrics[METRIC_MMU_10_MS], utilisation_of(WINDOW_10_MS, event_figure(held, "10") * NS_PER_MS));
    metrics[METRIC_MMU_100_MS] = fmin(metrics[METRIC_MMU_100_MS],
                                      utilisation_of(WINDOW_100_MS, event_figure(held, "100") * NS_PER_MS));
}

/* Our own files have more than these bytes for each object and each value. */
bool json_is_too_dense(const char *piece, size_t length, int64_t *weight) {
    enum { BYTES_PER_CONTAINER = 32, BYTES_PER_VALUE = 6, TOLERATED_BYTES = 256 << 10 };
    for (size_t i = 0; i < length; i++) {
        *weight += piece[i] == '{' || piece[i] == '[' ? BYTES_PER_CONTAINER
                   : piece[i] == ','                  ? BYTES_PER_VALUE
                                                      : 0;
        *weight -= *weight > 0;
    }
    return *weight > TOLERATED_BYTES;
}

/* NULL unless the line is one value and nothing else. */
static json_object *parse_line(char *line) {
    enum { HARMLESS_BYTES = 16 << 10 };
    size_t length = strlen(line);
    struct json_text text;
    if ((length > HARMLESS_BYTES && json_is_too_dense(line, length, &(int64_t){0})) || !json_text_open(&text))
        return NULL;
    json_object *value;
    json_text_feed(&text, line, length);
    json_text_take(&text, &value);
    bool has_more = value && text.cursor < text.end;
    json_text_close(&text);
    if (!has_more)
        return value;
    json_object_put(value);
    return json_object_new_array(); /* no event, and no line that was cut off either */
}

/* ---- Line ends: CR, LF and CRLF all become LF ---- */

struct line_ends {
    FILE *file;
    bool follows_return;
};

static ssize_t read_with_plain_line_ends(void *cookie, char *text, size_t capacity) {
    struct line_ends *source = cookie;
    size_t length = 0;
    for (size_t count; !length && (count = fread(text, 1, capacity, source->file));) {
        for (size_t i = 0; i < count; i++) {
            char byte = text[i];
            if (byte != '\n' || !source->follows_return)
                text[length++] = byte == '\r' ? '\n' : byte;
            source->follows_return = byte == '\r';
        }
    }
    return ferror(source->file) ? -1 : (ssize_t)length;
}

/* ---- Batches ---- */

static bool take_batch(struct reading *reading, struct batch *batch) {
    pthread_mutex_lock(&reading->lock);
    batch->lines_before = reading->lines_taken;
    batch->count = 0;
    for (char *line = batch->text;
         !reading->has_failed && batch->count < BATCH_LINES &&
         line - batch->text <= BATCH_BYTES - MAX_EVENT_BYTES && fgets(line, MAX_EVENT_BYTES, reading->file);
         line += strlen(line) + 1)
        batch->lines[batch->count++] = line + strspn(line, " \t\r\n");
    reading->lines_taken += batch->count;
    if (ferror(reading->file) && !reading->has_failed)
        reading->has_failed = !fail_with(reading->error, "%s: %s", reading->path, strerror(errno));
    pthread_mutex_unlock(&reading->lock);
    return batch->count > 0;
}

static bool visit_line(struct reading *reading, size_t number, const char *line, const json_object *event) {
    if (!*line)
        return true;
    if (!reading->cut_line && is_event(event))
        reading->visit(event, reading->context);
    else if (!reading->cut_line && !event && *line == '{')
        reading->cut_line = number;
    else
        return fail_with(reading->error, "%s:%zu: not a line of an event log of version %d", reading->path,
                         reading->cut_line ? reading->cut_line : number, EVENT_LOG_VERSION);
    return true;
}

static void visit_in_turn(struct reading *reading, const struct batch *batch) {
    pthread_mutex_lock(&reading->lock);
    while (reading->lines_visited != batch->lines_before)
        pthread_cond_wait(&reading->turn_passed, &reading->lock);
    for (size_t i = 0; i < batch->count && !reading->has_failed; i++)
        reading->has_failed =
            !visit_line(reading, batch->lines_before + i + 1, batch->lines[i], batch->events[i]);
    reading->lines_visited += batch->count;
    pthread_cond_broadcast(&reading->turn_passed);
    pthread_mutex_unlock(&reading->lock);
}

/* Returns whether there may be more. Without memory it leaves the work to others. */
static bool read_batches(struct reading *reading, size_t most) {
    struct batch *batch = malloc(sizeof *batch);
    for (; batch && most && take_batch(reading, batch); most--) {
        for (size_t i = 0; i < batch->count; i++)
            batch->events[i] = parse_line(batch->lines[i]);
        visit_in_turn(reading, batch);
        for (size_t i = 0; i < batch->count; i++)
            json_object_put(batch->events[i]);
    }
    free(batch);
    return most == 0;
}

static void *read_to_end(void *reading) {
    read_batches(reading, SIZE_MAX);
    return NULL;
}

static void read_to_end_together(struct reading *reading) {
    cpu_set_t usable;
    int wanted = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : MAX_THREADS;
    pthread_t helpers[MAX_THREADS - 1];
    int count = 0;
    while (count < wanted - 1 && count < MAX_THREADS - 1 &&
           pthread_create(&helpers[count], NULL, read_to_end, reading) == 0)
        count++;
    read_to_end(reading);
    while (count > 0)
        pthread_join(helpers[--count], NULL);
}

bool log_read_rest(FILE *file, const char *path, size_t lines_read, event_visitor *visit, void *context,
                   bool *was_cut, harrow_error *error) {
    FILE *lines = fopencookie(&(struct line_ends){file, false}, "r",
                              (cookie_io_functions_t){.read = read_with_plain_line_ends});
    if (!lines)
        return fail_with(error, "out of memory");
    struct reading reading = {path,
                              visit,
                              context,
                              error,
                              PTHREAD_MUTEX_INITIALIZER,
                              PTHREAD_COND_INITIALIZER,
                              lines,
                              .lines_taken = lines_read,
                              .lines_visited = lines_read};
    if (read_batches(&reading, BATCHES_READ_ALONE))
        read_to_end_together(&reading);
    *was_cut = reading.cut_line != 0;
    bool is_at_end = feof(lines);
    fclose(lines);
    return !reading.has_failed && (is_at_end || fail_with(error, "out of memory"));
}

bool log_read(const char *path, event_visitor *visit, void *context, bool *was_cut, harrow_error *error) {
    *was_cut = false;
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_with(error, "%s: %s", path, strerror(errno));
    bool is_read = log_read_rest(file, path, 0, visit, context, was_cut, error);
    fclose(file);
    return is_read;
}
