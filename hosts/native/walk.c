/* Walks the heap for the program, with its threads stopped. */
#include "core/observe/walk.h"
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
    *row = (harrow_histogram_row){type, row->objects + 1, row->bytes + bytes};
}

static int compare_by_bytes(const void *left, const void *right) {
    const harrow_histogram_row *a = left, *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

size_t harrow_histogram(harrow_thread *thread, harrow_histogram_row *rows, size_t capacity) {
    struct histogram histogram = {0};
    harrow_walk_heap(thread, count_object, &histogram);
    size_t count = 0;
    if (histogram.rows)
        qsort(histogram.rows, histogram.count, sizeof *rows, compare_by_bytes);
    for (; histogram.rows && count < histogram.count && histogram.rows[count].objects; count++)
        if (count < capacity)
            rows[count] = histogram.rows[count];
    free(histogram.rows);
    return histogram.is_short_of_memory ? SIZE_MAX : count;
}
