/* Walks the heap for the program, with its threads stopped, and names its parts for the inspector. */
#include "core/observe/walk.h"
#include "control/histogram.h"
#include "hosts/native/native.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

/* ---- Histograms and snapshots ---- */

static void read_roots(void *self, unsigned kind, struct root_reader *reader) {
    native_read_roots(self, &reader->visitor, (enum native_roots)kind);
}

static const char *type_name(const struct type *layout) {
    return ((const harrow_type *)layout)->name;
}

static const char *field_name(const struct type *layout, size_t offset, size_t *element) {
    const struct field_names *names = &((const harrow_type *)layout)->field_names;
    const harrow_field *field = field_names_find(names, offset);
    if (field && field >= names->fields + names->fixed_count)
        *element = (offset - field->offset) / names->element_bytes;
    return field ? field->name : NULL;
}

static size_t outside_bytes(const void *object) {
    return resource_bytes(&((const harrow_object *)object)->type->resource, object);
}

static const char *const root_kinds[NATIVE_ROOT_KINDS] = {[ROOTS_IN_STACKS] = "(Stacks and registers)",
                                                          [ROOTS_IN_FRAMES] = "(Frames)",
                                                          [ROOTS_IN_VARIABLES] = "(Global roots)",
                                                          [ROOTS_IN_CALLBACKS] = "(Root callbacks)"};

const struct heap_guide native_guide = {.root_kinds = root_kinds,
                                        .root_kind_count = NATIVE_ROOT_KINDS,
                                        .read_roots = read_roots,
                                        .type_name = type_name,
                                        .field_name = field_name,
                                        .outside_bytes = outside_bytes};

struct counting {
    harrow_heap *heap;
    struct histogram histogram;
    bool is_whole;
};

static void stop_and_count(void *argument) {
    struct counting *counting = argument;
    collector_stop(collector_of(counting->heap));
    counting->is_whole = histogram_take(&counting->histogram, space_of(counting->heap), &native_guide, 0);
    collector_resume(collector_of(counting->heap));
}

size_t harrow_histogram(harrow_thread *thread, harrow_histogram_row *rows, size_t capacity) {
    struct counting counting = {.heap = thread->heap};
    instance_exclusively(&thread->heap->instance, stop_and_count, &counting);
    for (size_t i = 0; i < smaller(counting.histogram.count, capacity); i++) {
        const struct histogram_row *row = &counting.histogram.rows[i];
        rows[i] = (harrow_histogram_row){(const harrow_type *)row->type, row->objects, row->bytes,
                                         row->outside_bytes};
    }
    free(counting.histogram.rows);
    return counting.is_whole ? counting.histogram.count : SIZE_MAX;
}

bool harrow_write_snapshot(harrow_thread *thread, const char *path) {
    int file = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    if (file < 0)
        return fail_with(NULL, "cannot write %s: %s", path ? path : "NULL", strerror(path ? errno : EINVAL));
    bool is_written = inspector_snapshot(&thread->heap->inspector, file, NULL);
    close(file);
    return is_written;
}
