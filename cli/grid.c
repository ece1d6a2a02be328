/* See grid.h. */
#include "cli/grid.h"

#include "cli/jobs.h"
#include "cli/resolution.h"
#include "config/table.h"
#include "os/messages.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_AXIS_VALUES = 64 };

struct axis {
    const char *name;
    const char *values[MAX_AXIS_VALUES];
    size_t count;
};

struct axes {
    struct axis list[MAX_AXES];
    size_t count, point_count;
};

char *assignments_to_text(const struct assignment *assignments, size_t count) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    for (size_t i = 0; out && i < count; i++)
        fprintf(out, "%s%s=%s", i ? " " : "", assignments[i].name, assignments[i].value);
    if (out)
        fclose(out);
    return text;
}

/* Cuts `text` up. An unknown name is left for the check of the first point, which suggests a spelling. */
static bool add_axis(struct axes *axes, char *text, harrow_error *error) {
    struct axis *axis = &axes->list[axes->count++];
    enum setting_id id;
    axis->name = strsep(&text, "=");
    if (setting_find(axis->name, &id))
        axis->name = setting_name(id);
    for (const struct axis *other = axes->list; other < axis; other++)
        if (strcmp(other->name, axis->name) == 0)
            return fail_with(error, "%s is given twice; list all of its values in one place", axis->name);
    do {
        char *value = text ? strsep(&text, ",") : "";
        value += strspn(value, " ");
        if (!*value || axis->count == MAX_AXIS_VALUES)
            return fail_with(error, "%s needs from 1 to %d values, none of them empty", axis->name,
                             MAX_AXIS_VALUES);
        axis->values[axis->count++] = value;
    } while (text);
    axes->point_count *= axis->count;
    return axes->point_count <= MAX_GRID_POINTS ||
           fail_with(error, "a sweep may have at most %d combinations", MAX_GRID_POINTS);
}

static bool read_axes(struct axes *axes, struct grid *grid, const struct options *options,
                      harrow_error *error) {
    for (size_t i = 0; i < options->operand_count; i++) {
        if (!operand_is_setting(options->operands[i]))
            continue;
        if (axes->count == MAX_AXES)
            return fail_with(error, "a sweep may vary at most %d settings", MAX_AXES);
        char *text = grid->texts[axes->count] = strdup(options->operands[i]);
        if (!text)
            return fail_with(error, "out of memory");
        if (!add_axis(axes, text, error))
            return false;
    }
    return true;
}

/* The last axis changes fastest. */
static bool add_point(struct grid *grid, const struct axes *axes, size_t index, const struct resolution *base,
                      harrow_error *error) {
    struct assignment *assignments = grid->assignments + grid->count * axes->count;
    for (size_t i = axes->count; i-- > 0;) {
        const struct axis *axis = &axes->list[i];
        assert(axis->count > 0);
        assignments[i] = (struct assignment){axis->name, axis->values[index % axis->count]};
        index /= axis->count;
    }
    struct configuration *point = &grid->points[grid->count++];
    *point = (struct configuration){assignments_to_text(assignments, axes->count), .assignments = assignments,
                                    .assignment_count = axes->count};
    struct blueprint blueprint = {0};
    bool is_valid = point->name ? resolution_try(base, assignments, axes->count, &blueprint, error)
                                : fail_with(error, "out of memory");
    point->server = blueprint.fixed.server;
    return is_valid;
}

bool grid_from_options(struct grid *grid, const struct options *options, harrow_error *error) {
    *grid = (struct grid){0};
    struct axes axes = {.point_count = 1};
    if (!read_axes(&axes, grid, options, error))
        return false;
    if (axes.count == 0)
        return fail_with(error, "name a setting to vary, such as Gen0Size=1MB,8MB,64MB");
    grid->points = calloc(axes.point_count, sizeof *grid->points);
    grid->assignments = calloc(axes.point_count * axes.count, sizeof *grid->assignments);
    if (!grid->points || !grid->assignments)
        return fail_with(error, "out of memory");
    struct resolution base;
    bool is_valid = resolution_gather(&base, options, error);
    for (size_t index = 0; is_valid && index < axes.point_count; index++)
        if (index == 0 || index % options->shard_count == options->shard - 1)
            is_valid = add_point(grid, &axes, index, &base, error);
    resolution_release(&base);
    return is_valid;
}

void grid_release(struct grid *grid) {
    for (size_t i = 0; i < grid->count; i++)
        free((char *)grid->points[i].name);
    for (size_t i = 0; i < MAX_AXES; i++)
        free(grid->texts[i]);
    free(grid->points);
    free(grid->assignments);
}
