/* Walks the heap for the program, with its threads stopped. */
#include "core/observe/walk.h"
#include "control/intrusion.h"
#include "hosts/native/native.h"

#include <stdlib.h>
#include <string.h>

struct walk {
    harrow_heap *heap;
    harrow_object_callback *callback;
    void *data;
};

static void visit_object(struct object *object, void *argument) {
    const struct walk *walk = argument;
    walk->callback(object, object_bytes(object), walk->data);
}

static void stop_and_visit(void *argument) {
    const struct walk *walk = argument;
    collector_stop(collector_of(walk->heap));
    walk_objects(space_of(walk->heap), visit_object, argument);
    collector_resume(collector_of(walk->heap));
}

void harrow_walk_heap(harrow_thread *thread, harrow_object_callback *callback, void *data) {
    instance_exclusively(&thread->heap->instance, stop_and_visit,
                         &(struct walk){thread->heap, callback, data});
}

struct inspection {
    harrow_heap *heap;
    void (*body)(void *);
    void *argument;
    harrow_error *error;
    bool has_run;
};

/* Were the program to run between the collection and the walk, its new garbage would pass for live. */
void native_end_pause(harrow_heap *heap, const struct plan *plan) {
    struct inspection *inspection = heap->inspection;
    if (!inspection)
        return;
    CHECK(plan->kind == PLAN_FULL);
    heap->inspection = NULL;
    inspection->body(inspection->argument);
}

static void collect_and_inspect(void *argument) {
    struct inspection *call = argument;
    harrow_heap *heap = call->heap;
    heap->inspection = call;
    call->has_run =
        intrusion_collect(&heap->instance, (struct request){GEN2, .reason = REASON_INDUCED}, call->error);
    CHECK(call->has_run == !heap->inspection);
    heap->inspection = NULL;
}

bool native_inspect(harrow_heap *heap, void (*body)(void *), void *argument, harrow_error *error) {
    struct inspection call = {heap, body, argument, error, false};
    instance_exclusively(&heap->instance, collect_and_inspect, &call);
    return call.has_run;
}

/* ---- The histogram: a row for each type, by its number ---- */

struct histogram {
    harrow_histogram_row *rows;
    size_t count;
    bool is_short_of_memory;
};

static bool make_row(struct histogram *histogram, size_t number) {
    if (number < histogram->count)
        return true;
    size_t count = 2 * number + 1;
    harrow_histogram_row *rows = realloc(histogram->rows, count * sizeof *rows);
    if (!rows)
        return false;
    memset(rows + histogram->count, 0, (count - histogram->count) * sizeof *rows);
    histogram->rows = rows, histogram->count = count;
    return true;
}

static void count_object(const void *object, size_t bytes, void *data) {
    struct histogram *histogram = data;
    const harrow_type *type = ((const harrow_object *)object)->type;
    if (!make_row(histogram, type->number)) {
        histogram->is_short_of_memory = true;
        return;
    }
    harrow_histogram_row *row = &histogram->rows[type->number];
    *row = (harrow_histogram_row){type, row->objects + 1, row->bytes + bytes,
                                  row->outside_bytes + native_outside_bytes(object)};
}

static int compare_by_bytes(const void *left, const void *right) {
    const harrow_histogram_row *a = left, *b = right;
    uint64_t a_bytes = a->bytes + a->outside_bytes, b_bytes = b->bytes + b->outside_bytes;
    return (a_bytes < b_bytes) - (a_bytes > b_bytes);
}

/* Leaves only the rows that have objects or outside bytes. */
static void sort_rows(struct histogram *histogram) {
    if (histogram->rows)
        qsort(histogram->rows, histogram->count, sizeof *histogram->rows, compare_by_bytes);
    for (; histogram->rows && histogram->count; histogram->count--) {
        const harrow_histogram_row *last = &histogram->rows[histogram->count - 1];
        if (last->objects || last->outside_bytes)
            break;
    }
}

size_t harrow_histogram(harrow_thread *thread, harrow_histogram_row *rows, size_t capacity) {
    struct histogram histogram = {0};
    harrow_walk_heap(thread, count_object, &histogram);
    sort_rows(&histogram);
    for (size_t i = 0; histogram.rows && i < smaller(histogram.count, capacity); i++)
        rows[i] = histogram.rows[i];
    free(histogram.rows);
    return histogram.is_short_of_memory ? SIZE_MAX : histogram.count;
}

struct listing {
    harrow_heap *heap;
    json_object *types;
};

/* A row with no type, for the pressure that the program has reported and that no object says it owns. */
static void count_unowned_memory(struct histogram *histogram, size_t reported_bytes) {
    size_t number = histogram->count;
    for (size_t i = 0; i < number; i++)
        reported_bytes = excess(reported_bytes, histogram->rows[i].outside_bytes);
    if (make_row(histogram, number))
        histogram->rows[number].outside_bytes = reported_bytes;
    else
        histogram->is_short_of_memory = true;
}

/* The names are copied in the pause, since a later collection may free a type. */
static void list_types(void *argument) {
    struct listing *listing = argument;
    struct histogram histogram = {0};
    walk_objects(space_of(listing->heap), visit_object,
                 &(struct walk){listing->heap, count_object, &histogram});
    count_unowned_memory(&histogram, pressure_total_bytes(&listing->heap->instance.pressure));
    sort_rows(&histogram);
    listing->types = histogram.is_short_of_memory ? NULL : json_object_new_array();
    for (size_t i = 0; listing->types && histogram.rows && i < histogram.count; i++) {
        const harrow_type *type = histogram.rows[i].type;
        json_object *row = json_object_new_object();
        json_object_object_add(row, "name",
                               json_object_new_string(type ? type->name : "(other outside memory)"));
        json_object_object_add(row, "count", json_object_new_uint64(histogram.rows[i].objects));
        json_object_object_add(row, "bytes", json_object_new_uint64(histogram.rows[i].bytes));
        json_object_object_add(row, "outside_bytes", json_object_new_uint64(histogram.rows[i].outside_bytes));
        json_object_array_add(listing->types, row);
    }
    free(histogram.rows);
}

json_object *native_histogram(void *self, harrow_error *error) {
    struct listing listing = {self, NULL};
    if (native_inspect(self, list_types, &listing, error) && !listing.types)
        fail_with(error, "out of memory");
    return listing.types;
}
