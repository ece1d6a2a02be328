/* See grid.h. */
#include "cli/grid.h"

#include "cli/jobs.h"
#include "cli/resolution.h"
#include "config/table.h"
#include "os/messages.h"
#include "tools/run/min_heap.h"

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
static void choose_values(struct assignment *assignments, const struct axes *axes, size_t index) {
    for (size_t i = axes->count; i-- > 0;) {
        const struct axis *axis = &axes->list[i];
        assert(axis->count > 0);
        assignments[i] = (struct assignment){axis->name, axis->values[index % axis->count]};
        index /= axis->count;
    }
}

static bool check_point(struct configuration *point, const struct resolution *base, harrow_error *error) {
    struct assignment assignments[MAX_ASSIGNMENTS];
    for (size_t i = 0; i < point->assignment_count; i++) {
        assignments[i] = point->assignments[i];
        assignments[i].value = heap_multiple(assignments[i]) ? "none" : assignments[i].value;
    }
    struct blueprint blueprint = {0};
    bool is_valid = resolution_try(base, assignments, point->assignment_count, &blueprint, error);
    point->server = blueprint.fixed.server;
    return is_valid;
}

static bool add_point(struct grid *grid, const struct configuration *side, const struct axes *axes,
                      size_t index, const struct resolution *base, harrow_error *error) {
    struct assignment *assignments = grid->assignments + grid->count * MAX_ASSIGNMENTS,
                      *chosen = assignments + side->assignment_count;
    for (size_t i = 0; i < side->assignment_count; i++) {
        assignments[i] = side->assignments[i];
        for (const struct axis *axis = axes->list; axis < axes->list + axes->count; axis++)
            if (strcmp(axis->name, assignments[i].name) == 0)
                return fail_with(error, "%s tells the sides apart, so it cannot be varied too", axis->name);
    }
    choose_values(chosen, axes, index);
    char *values = assignments_to_text(chosen, axes->count), *name = NULL;
    bool is_named =
        values && asprintf(&name, "%s%s%s", side->name, *side->name && *values ? " " : "", values) >= 0;
    free(values);
    if (!is_named)
        return fail_with(error, "out of memory");
    grid->points[grid->count] = (struct configuration){name,        false,
                                                       assignments, side->assignment_count + axes->count,
                                                       side->peer,  .is_stock = side->is_stock};
    return check_point(&grid->points[grid->count++], base, error);
}

/* `harrow dotnet` gets --stock. A plain `dotnet` stays as it is, since the run's environment asks for .NET's
 * collector. */
static bool make_stock_command(struct grid *grid, char *const *command, harrow_error *error) {
    size_t count = 0, start = 0;
    bool has_dotnet = false;
    for (; command && command[count]; count++) {
        has_dotnet |= strcmp(basename(command[count]), "dotnet") == 0;
        if (!start && count && strcmp(command[count], "dotnet") == 0 &&
            strcmp(basename(command[count - 1]), "harrow") == 0)
            start = count + 1;
    }
    if (!has_dotnet)
        return fail_with(error, "--stock needs a .NET program, as in: -- harrow dotnet app.dll");
    if (!(grid->stock_command = (char **)calloc(count + 2, sizeof *command)))
        return fail_with(error, "out of memory");
    for (size_t i = 0; i < count; i++)
        grid->stock_command[i + (start && i >= start)] = command[i];
    if (start)
        grid->stock_command[start] = "--stock";
    return true;
}

static bool asks_for_server(const struct configuration *configuration) {
    for (size_t i = 0; i < configuration->assignment_count; i++)
        if (strcmp(configuration->assignments[i].name, setting_name(SETTING_SERVER)) == 0)
            return strcmp(configuration->assignments[i].value, "true") == 0;
    return false;
}

/* .NET's collector runs in the modes that the sides have, or with no sides in both. */
static size_t list_peers(struct configuration *peers, struct grid *grid, const struct options *options,
                         const struct configuration *sides, size_t side_count) {
    static const struct assignment modes[] = {{"Server", "false"}, {"Server", "true"}};
    size_t count = 0;
    for (; count < options->peer_count; count++) {
        char **words = grid->shell_commands[count];
        words[0] = "/bin/sh", words[1] = "-c", words[2] = (char *)options->peers[count].value;
        peers[count] = (struct configuration){options->peers[count].name, .peer = words};
    }
    bool has_mode[] = {!side_count, !side_count};
    for (size_t i = 0; i < side_count; i++)
        has_mode[asks_for_server(&sides[i])] = true;
    for (size_t i = 0; grid->stock_command && i < 2; i++)
        if (has_mode[i])
            peers[count++] = (struct configuration){i ? "dotnet-server" : "dotnet-workstation",
                                                    false,
                                                    &modes[i],
                                                    1,
                                                    grid->stock_command,
                                                    .is_stock = true};
    return count;
}

/* Among the sides and peers of one combination, has .NET's collector be the baseline of its own mode. */
static void pair_with_stock(struct configuration *first, const struct configuration *end) {
    for (const struct configuration *stock = first; stock < end; stock++)
        for (struct configuration *one = first; stock->is_stock && one < end; one++)
            if (one == stock || (!one->peer && asks_for_server(one) == asks_for_server(stock)))
                one->rival = stock;
}

static bool add_points(struct grid *grid, const struct options *options, const struct axes *axes,
                       const struct configuration *sides, size_t side_count, harrow_error *error) {
    struct configuration peers[MAX_LIST_LENGTH + 2];
    size_t peer_count = list_peers(peers, grid, options, sides, side_count),
           most = axes->point_count * (side_count + peer_count + 1);

    grid->points = calloc(most, sizeof *grid->points);
    grid->assignments = calloc(most * MAX_ASSIGNMENTS, sizeof *grid->assignments);
    if (!grid->points || !grid->assignments)
        return fail_with(error, "out of memory");
    struct resolution base;
    bool is_valid = resolution_gather(&base, options, error);
    for (size_t index = 0; is_valid && index < axes->point_count; index++) {
        if (!side_count && (index == 0 || index % options->shard_count == options->shard - 1))
            is_valid = add_point(grid, &(struct configuration){.name = ""}, axes, index, &base, error);
        for (size_t i = 0; is_valid && side_count && i < side_count + peer_count; i++)
            is_valid = add_point(grid, i < side_count ? &sides[i] : &peers[i - side_count], axes, index,
                                 &base, error);
        if (is_valid && side_count && options->load.url)
            pair_with_stock(grid->points + grid->count - side_count - peer_count, grid->points + grid->count);
    }
    for (size_t i = 0; is_valid && !side_count && options->shard == 1 && i < peer_count; i++)
        is_valid = add_point(grid, &peers[i], &(struct axes){.count = 0}, 0, &base, error);
    resolution_release(&base);
    return is_valid;
}

bool grid_from_options(struct grid *grid, const struct options *options, const struct configuration *sides,
                       size_t side_count, harrow_error *error) {
    *grid = (struct grid){0};
    struct axes axes = {.point_count = 1};
    if (!read_axes(&axes, grid, options, error) ||
        ((options->given & OPTION_STOCK) && !make_stock_command(grid, options->command, error)))
        return false;
    if (!axes.count && !side_count)
        return fail_with(error, "name a setting to vary, such as Gen0Size=1MB,8MB,64MB");
    return add_points(grid, options, &axes, sides, side_count, error);
}

void grid_release(struct grid *grid) {
    for (size_t i = 0; i < grid->count; i++)
        free((char *)grid->points[i].name);
    for (size_t i = 0; i < MAX_AXES; i++)
        free(grid->texts[i]);
    free((void *)grid->stock_command);
    free(grid->points);
    free(grid->assignments);
}
