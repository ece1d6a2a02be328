/* Works out the settings of each side of a comparison. Main thread only. */
#include "cli/contenders.h"

#include "cli/resolution.h"

#include <inttypes.h>

static const uint64_t default_equal_budget_bytes[GENERATION_COUNT] = {8 << 20, 16 << 20, 128 << 20};

static const struct {
    const char *name;
    bool is_server, is_blocking;
} sides[SIDE_COUNT] = {
    [SIDE_WORKSTATION] = {"workstation"},
    [SIDE_SERVER] = {"server", .is_server = true},
    [SIDE_BLOCKING] = {"blocking", .is_blocking = true},
    [SIDE_SERVER_BLOCKING] = {"server-blocking", .is_server = true, .is_blocking = true},
};

static void assign(struct contenders *contenders, enum side side, enum setting_id id, const char *value) {
    contenders->assignments[side][contenders->configurations[side].assignment_count++] =
        (struct assignment){setting_name(id), value};
}

static void assign_budgets(struct contenders *contenders, enum side side, const struct settings *settings,
                           unsigned heaps_to_match) {
    for (int generation = GEN0; generation < GENERATION_COUNT; generation++) {
        enum setting_id id = SETTING_GEN0_SIZE + generation;
        uint64_t bytes = settings_is_set(settings, id) ? settings_number(settings, id)
                                                       : default_equal_budget_bytes[generation];
        char *text = contenders->budget_texts[side][generation];
        snprintf(text, sizeof contenders->budget_texts[side][generation], "%" PRIu64, bytes * heaps_to_match);
        assign(contenders, side, id, text);
    }
}

/* `heap_count` brings the number of heaps whose budgets to match, and leaves with this side's own. */
static bool prepare_side(struct contenders *contenders, enum side side, const struct options *options,
                         unsigned *heap_count, harrow_error *error) {
    struct configuration *configuration = &contenders->configurations[side];
    *configuration =
        (struct configuration){.name = sides[side].name, .assignments = contenders->assignments[side]};
    struct resolution resolution;
    bool is_resolved = resolution_gather(&resolution, options, error);
    assign(contenders, side, SETTING_SERVER, sides[side].is_server ? "true" : "false");
    if (sides[side].is_blocking)
        assign(contenders, side, SETTING_CONCURRENT, "false");
    if (options->equal_budgets)
        assign_budgets(contenders, side, &resolution.settings, *heap_count);
    is_resolved = is_resolved && resolution_finish(&resolution, configuration->assignments,
                                                   configuration->assignment_count, SOURCE_OVERRIDE, error);
    configuration->server = resolution.blueprint.fixed.server;
    *heap_count = resolution.blueprint.fixed.nursery_count;
    if (is_resolved && !sides[side].is_blocking)
        resolution_print_notes(&resolution);
    resolution_release(&resolution);
    return is_resolved;
}

/* A run of a service is long, so the blocking sides are left out, and so is a mode that the settings rule
 * out. */
static bool choose_sides(struct contenders *contenders, const struct options *options, harrow_error *error) {
    contenders->first = SIDE_WORKSTATION;
    contenders->last = options->load.url ? SIDE_SERVER : SIDE_SERVER_BLOCKING;
    if (!options->load.url)
        return true;
    struct resolution resolution;
    bool is_gathered = resolution_gather(&resolution, options, error);
    if (is_gathered && settings_was_requested(&resolution.settings, SETTING_SERVER))
        contenders->first = contenders->last =
            settings_number(&resolution.settings, SETTING_SERVER) ? SIDE_SERVER : SIDE_WORKSTATION;
    resolution_release(&resolution);
    return is_gathered;
}

bool contenders_prepare(struct contenders *contenders, const struct options *options, harrow_error *error) {
    unsigned server_heaps = 1;
    return choose_sides(contenders, options, error) &&
           prepare_side(contenders, SIDE_SERVER, options, &server_heaps, error) &&
           prepare_side(contenders, SIDE_WORKSTATION, options, &(unsigned){server_heaps}, error) &&
           prepare_side(contenders, SIDE_BLOCKING, options, &(unsigned){server_heaps}, error) &&
           prepare_side(contenders, SIDE_SERVER_BLOCKING, options, &(unsigned){1}, error);
}
