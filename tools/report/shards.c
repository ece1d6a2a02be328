/* See shards.h. */
#include "tools/report/shards.h"

#include "tools/report/notes.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <stdio.h>
#include <string.h>

struct cursor {
    const json_object *rows; /* NULL: the shard is missing */
    size_t taken;
};

static const json_object *first_row(const json_object *result) {
    return json_object_array_get_idx(json_object_object_get(result, "results"), 0);
}

static bool is_shard(const json_object *result) {
    double shard = event_figure(result, "shard"), count = event_figure(result, "shards");
    return count > 1 && count <= MAX_SHARDS && shard >= 1 && shard <= count;
}

bool shards_belong_together(const json_object *result, const json_object *other) {
    const json_object *row = first_row(result), *other_row = first_row(other);
    return is_shard(result) && is_shard(other) &&
           event_figure(result, "shards") == event_figure(other, "shards") &&
           strcmp(text_of(result, "baseline"), text_of(other, "baseline")) == 0 &&
           (!row || !other_row || is_same_job(row, other_row));
}

static void note_missing(const struct cursor *cursors, size_t count, const char *baseline,
                         json_object *notes) {
    enum { MOST_NAMED = 10 };
    char numbers[MOST_NAMED * sizeof ", 1024"] = "";
    size_t missing = 0;
    for (size_t i = 0; i < count; i++)
        if (!cursors[i].rows && missing++ < MOST_NAMED)
            snprintf(numbers + strlen(numbers), sizeof numbers - strlen(numbers), "%s%zu",
                     *numbers ? ", " : "", i + 1);
    if (missing)
        notes_add(notes, "the sweep from %s is missing shard%s %s%s of %zu", baseline, missing > 1 ? "s" : "",
                  numbers, missing > MOST_NAMED ? " and more" : "", count);
}

static json_object *next_row(const struct cursor *cursor) {
    return cursor->rows ? json_object_array_get_idx(cursor->rows, cursor->taken) : NULL;
}

/* The grid was dealt out like cards, so one row from each shard in turn restores it. */
static void take_job(json_object *rows, struct cursor *cursors, size_t count, const json_object *job) {
    for (bool has_taken = true; has_taken;) {
        has_taken = false;
        for (struct cursor *cursor = cursors; cursor < cursors + count; cursor++) {
            json_object *row = next_row(cursor);
            if (!row || !is_same_job(row, job))
                continue;
            json_object_array_add(rows, json_object_get(row));
            cursor->taken++;
            has_taken = true;
        }
    }
}

json_object *shards_merge(const json_object *shards, json_object *notes) {
    const json_object *first = json_object_array_get_idx(shards, 0), *shard;
    const char *baseline = text_of(first, "baseline");
    size_t count = (size_t)event_figure(first, "shards");
    struct cursor cursors[MAX_SHARDS] = {0};
    for (size_t i = 0; (shard = json_object_array_get_idx(shards, i)); i++) {
        size_t number = (size_t)event_figure(shard, "shard");
        if (cursors[number - 1].rows)
            notes_add(notes, "shard %zu of the sweep from %s is repeated; the first is used", number,
                      baseline);
        else
            cursors[number - 1].rows = json_object_object_get(shard, "results");
    }
    note_missing(cursors, count, baseline, notes);
    json_object *rows = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        while (next_row(&cursors[i]))
            take_job(rows, cursors, count, next_row(&cursors[i]));
    return rows;
}
