/* Works out the settings of each side of a comparison. No heap is created here, since the kernel would count
 * its pages in the peak memory of every child. Main thread only. */
#include "cli/contenders.h"

#include "bench/error.h"
#include "cli/commands.h"
#include "hosts/native/config.h"
#include "instance/blueprint.h"

#include <inttypes.h>

static const uint64_t default_equal_budget_bytes[GENERATION_COUNT] = {8 << 20, 16 << 20, 128 << 20};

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

/* Applies the configuration to `settings` and resolves them. */
static bool resolve(struct configuration *configuration, struct settings *settings,
                    const struct machine *machine, unsigned *heap_count, struct config_error *error) {
    for (size_t i = 0; i < configuration->assignment_count; i++) {
        struct assignment assignment = configuration->assignments[i];
        if (!settings_set(settings, assignment.name, assignment.value, SOURCE_OVERRIDE, "compare", error))
            return false;
    }
    struct blueprint blueprint;
    struct memory_status memory = memory_status_read("");
    if (!blueprint_resolve(&blueprint, settings, machine, &memory, error))
        return false;
    configuration->server = blueprint.server;
    *heap_count = blueprint.heap_count;
    return true;
}

static bool prepare_sides(struct contenders *contenders, const harrow_config *config, bool equal_budgets,
                          const struct machine *machine, struct config_error *error) {
    /* Server goes first: its number of heaps is what the others' budgets have to match. */
    static const enum side order[SIDE_COUNT] = {SIDE_SERVER, SIDE_WORKSTATION, SIDE_BLOCKING};
    unsigned server_heaps = 1, heap_count = 1;
    for (const enum side *side = order; side < order + SIDE_COUNT; side++) {
        struct settings settings = {0};
        if (!native_config_gather(config, &settings, error))
            return false;
        contenders->configurations[*side] = (struct configuration){
            .name = *side == SIDE_BLOCKING ? "blocking" : backend_name(*side == SIDE_SERVER),
            .assignments = contenders->assignments[*side]};
        assign(contenders, *side, SETTING_SERVER, *side == SIDE_SERVER ? "true" : "false");
        if (*side == SIDE_BLOCKING)
            assign(contenders, *side, SETTING_CONCURRENT, "false");
        if (equal_budgets)
            assign_budgets(contenders, *side, &settings, server_heaps);
        bool resolved = resolve(&contenders->configurations[*side], &settings, machine, &heap_count, error);
        for (size_t i = 0; resolved && *side != SIDE_BLOCKING && settings_note(&settings, i); i++)
            command_note(settings_note(&settings, i));
        settings_release(&settings);
        if (!resolved)
            return false;
        if (*side == SIDE_SERVER)
            server_heaps = heap_count;
    }
    return true;
}

bool contenders_prepare(struct contenders *contenders, const struct options *options, harrow_error *error) {
    struct machine machine;
    if (!machine_discover(&machine))
        return fail_with(error, "cannot discover this machine's processors");
    harrow_config *config = options_new_config(options, error);
    struct config_error problem;
    bool prepared =
        config && (prepare_sides(contenders, config, options->equal_budgets, &machine, &problem) ||
                   fail_with(error, "%s", problem.message));
    harrow_config_free(config);
    machine_release(&machine);
    return prepared;
}
