/* See knees.h. */
#include "tools/report/knees.h"

#include "tools/report/finding.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"
#include "tools/run/service_results.h"

#include <math.h>
#include <string.h>

static double limit_bytes(const json_object *row) {
    return event_figure(row, "heap_limit_bytes");
}

double row_time_s(const json_object *row) {
    double requests_per_s = event_figure(row, "requests_per_s");
    if (event_figure(row, "failed"))
        return 0;
    return is_service_row(row) && requests_per_s > 0 ? 1 / requests_per_s : event_figure(row, "wall_s");
}

/* The configuration without the limit that heap_limit_bytes stands for. If that was all, the backend. */
static json_object *curve_name(const json_object *row) {
    const char *name = text_of(row, "configuration"), *limit = strstr(name, "HeapHardLimit=");
    limit = limit ? limit : strstr(name, "HeapSoftLimit=");
    if (!limit)
        return json_object_new_string(name);
    const char *rest = limit + strcspn(limit, " ");
    struct text text = {0};
    if (limit > name)
        text_append(&text, "%.*s%s", (int)(limit - name - 1), name, rest);
    else
        text_append(&text, "%s", *rest ? rest + 1 : text_of(row, "backend"));
    return json_object_new_string(text.bytes);
}

const json_object *curve_point(const json_object *rows, const json_object *curve, size_t i) {
    const json_object *index = json_object_array_get_idx(curve, i);
    return index ? json_object_array_get_idx(rows, json_object_get_uint64(index)) : NULL;
}

double curve_best_s(const json_object *rows, const json_object *curve) {
    const json_object *row;
    double best_s = INFINITY;
    for (size_t i = 0; (row = curve_point(rows, curve, i)); i++)
        best_s = row_time_s(row) > 0 ? fmin(best_s, row_time_s(row)) : best_s;
    return best_s;
}

static void add_knee(json_object *knees, const json_object *rows, json_object *curve) {
    const json_object *row, *knee = NULL;
    json_object *knee_index = NULL;
    double most_s = knee_slowdown * curve_best_s(rows, curve);
    for (size_t i = 0; (row = curve_point(rows, curve, i)); i++)
        if (limit_bytes(row) > 0 && row_time_s(row) > 0 && row_time_s(row) <= most_s &&
            (!knee || limit_bytes(row) < limit_bytes(knee)))
            knee = row, knee_index = json_object_array_get_idx(curve, i);
    if (!knee)
        return;
    static const char *const copied[][2] = {{"workload", "workload"},
                                            {"threads", "threads"},
                                            {"scale", "scale"},
                                            {"configuration", "curve"},
                                            {"limit_bytes", "heap_limit_bytes"}};
    json_object *found = json_object_new_object();
    for (size_t i = 0; i < sizeof copied / sizeof *copied; i++)
        json_object_object_add(found, copied[i][0],
                               json_object_get(json_object_object_get(knee, copied[i][1])));
    json_object_object_add(found, "row", json_object_get(knee_index));
    json_object_object_add(found, "curve_rows", json_object_get(curve));
    json_object_array_add(knees, found);
}

static bool has_several_limits(const json_object *rows, const json_object *curve) {
    const json_object *row;
    double seen_bytes = 0;
    for (size_t i = 0; (row = curve_point(rows, curve, i)); i++) {
        if (seen_bytes > 0 && limit_bytes(row) > 0 && limit_bytes(row) != seen_bytes)
            return true;
        seen_bytes = fmax(seen_bytes, limit_bytes(row));
    }
    return false;
}

json_object *knees_find(json_object *rows) {
    json_object *knees = json_object_new_array(), *curves = json_object_new_object(), *row;
    for (size_t i = 0; (row = json_object_array_get_idx(rows, i)); i++) {
        json_object_object_del(row, "curve");
        if (limit_bytes(row) <= 0 && !strstr(text_of(row, "configuration"), "Limit="))
            continue;
        json_object *name = curve_name(row);
        struct text key = {0};
        text_append(&key, "%g %g %.900s\n%s", event_figure(row, "threads"), event_figure(row, "scale"),
                    json_object_get_string(name), text_of(row, "workload"));
        json_object_put(name);
        if (!json_object_object_get(curves, key.bytes))
            json_object_object_add(curves, key.bytes, json_object_new_array());
        json_object_array_add(json_object_object_get(curves, key.bytes), json_object_new_uint64(i));
    }
    json_object_iter curve;
    json_object_object_foreachC(curves, curve) {
        if (!has_several_limits(rows, curve.val))
            continue;
        /* A row with the limit `none` sets the pace, but has no place on the axis. */
        for (size_t i = 0; (row = (json_object *)curve_point(rows, curve.val, i)); i++)
            if (limit_bytes(row) > 0)
                json_object_object_add(row, "curve", curve_name(row));
        add_knee(knees, rows, curve.val);
    }
    json_object_put(curves);
    return knees;
}
