/* See histogram.h. */
#include "control/histogram.h"

#include "core/observe/walk.h"
#include "os/key_table.h"

#include <stdlib.h>

struct tally {
    const struct heap_guide *guide;
    struct key_table types;
    size_t unowned_bytes;
    bool is_short_of_memory;
};

static void add(struct tally *tally, struct histogram_row more) {
    struct histogram_row *row = key_table_row(&tally->types, address_of(more.type));
    if (row)
        *row = (struct histogram_row){more.type, row->objects + more.objects, row->bytes + more.bytes,
                                      row->outside_bytes + more.outside_bytes};
    else
        tally->is_short_of_memory = true;
}

static void count_object(struct object *object, void *context) {
    struct tally *tally = context;
    size_t outside_bytes = guide_outside_bytes(tally->guide, object);
    tally->unowned_bytes = excess(tally->unowned_bytes, outside_bytes);
    add(tally, (struct histogram_row){object->type, 1, object_bytes(object), outside_bytes});
}

static int compare_by_bytes(const void *left, const void *right) {
    const struct histogram_row *a = left, *b = right;
    uint64_t a_bytes = a->bytes + a->outside_bytes, b_bytes = b->bytes + b->outside_bytes;
    return (a_bytes < b_bytes) - (a_bytes > b_bytes);
}

bool histogram_take(struct histogram *histogram, const struct space *space, const struct heap_guide *guide,
                    size_t pressure_bytes) {
    struct tally tally = {guide, {.row_bytes = sizeof *histogram->rows}, .unowned_bytes = pressure_bytes};
    walk_objects(space, count_object, &tally);
    if (tally.unowned_bytes)
        add(&tally, (struct histogram_row){.outside_bytes = tally.unowned_bytes});
    histogram->count = tally.types.count;
    if ((histogram->rows = key_table_take_rows(&tally.types)))
        qsort(histogram->rows, histogram->count, sizeof *histogram->rows, compare_by_bytes);
    return !tally.is_short_of_memory;
}

json_object *histogram_to_json(const struct histogram *histogram, const struct heap_guide *guide) {
    json_object *types = json_object_new_array();
    for (size_t i = 0; types && i < histogram->count; i++) {
        const struct histogram_row *counted = &histogram->rows[i];
        const char *name = counted->type ? guide->type_name(counted->type) : "(other outside memory)";
        json_object *row = json_object_new_object();
        json_object_object_add(row, "name", json_object_new_string(name));
        json_object_object_add(row, "count", json_object_new_uint64(counted->objects));
        json_object_object_add(row, "bytes", json_object_new_uint64(counted->bytes));
        json_object_object_add(row, "outside_bytes", json_object_new_uint64(counted->outside_bytes));
        json_object_array_add(types, row);
    }
    return types;
}
