/* Resolves settings against the machine: the limit first, then the heaps that fit in it, then their budgets.
 *
 * Whatever is applied otherwise than it was requested gets a note. No state; any thread. */
#include "instance/blueprint.h"

#include "core/heap/space.h"
#include "os/arithmetic.h"
#include "os/timer.h"
#include "server-gc/server.h"
#include "workstation-gc/workstation.h"

#include <inttypes.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define CGROUP_LIMIT_PERCENT 75 /* the rest is for the program's stacks, code and malloc */
#define CGROUP_LIMIT_FLOOR_BYTES (20 * MIB)
#define LARGE_OBJECT_MAX_BYTES (256 * KIB)

#define NODE_RESERVATION_MIN_BYTES (64 * GIB)
#define CROWDED_RESERVATION_MIN_BYTES (4 * GIB)
#define UNCROWDED_HEAP_COUNT 64
#define RESERVATION_USUAL_MAX_BYTES (512 * GIB) /* ThreadSanitizer leaves little more than this */

/* The processors that may hold a heap, by their index in the machine. */
struct candidates {
    unsigned count;
    unsigned processors[MAX_HEAPS];
};

static uint64_t number_or(const struct settings *settings, enum setting_id id, uint64_t otherwise) {
    return settings_is_set(settings, id) ? settings_number(settings, id) : otherwise;
}

static const struct backend_defaults *defaults_of(const struct blueprint *blueprint) {
    return blueprint->fixed.server ? &server_defaults : &workstation_defaults;
}

static void note_if_set(struct settings *settings, enum setting_id id, const char *reason) {
    if (settings_is_set(settings, id))
        settings_add_note(settings, "%s (%s) is not applied: %s", setting_name(id),
                          settings_origin(settings, id), reason);
}

/* .NET's three limits come in bytes or as shares, and mean nothing without the first. */
static enum setting_id first_limit_part(const struct settings *settings) {
    return settings_is_set(settings, SETTING_HEAP_HARD_LIMIT_SOH) ? SETTING_HEAP_HARD_LIMIT_SOH
                                                                  : SETTING_HEAP_HARD_LIMIT_SOH_PERCENT;
}

/* Returns whether they give the limit. */
static bool resolve_limit_parts(struct blueprint *blueprint, struct settings *settings,
                                const struct memory_status *memory) {
    enum setting_id first = first_limit_part(settings);
    bool has_whole = settings_is_set(settings, SETTING_HEAP_HARD_LIMIT) ||
                     settings_is_set(settings, SETTING_HEAP_HARD_LIMIT_PERCENT);
    if (has_whole || !settings_is_set(settings, first)) {
        for (enum setting_id id = SETTING_HEAP_HARD_LIMIT_SOH; id <= SETTING_HEAP_HARD_LIMIT_POH_PERCENT;
             id++)
            note_if_set(settings, id,
                        has_whole ? "the limit for the whole heap comes first"
                                  : "it needs the SOH limit too");
        return false;
    }
    size_t sum = settings_number(settings, first) + settings_number(settings, first + 1) +
                 settings_number(settings, first + 2);
    blueprint->hard_limit_bytes =
        first == SETTING_HEAP_HARD_LIMIT_SOH ? sum : memory->total_bytes * sum / 100;
    if (blueprint->hard_limit_bytes >= HEAP_MIN_BYTES)
        settings_add_note(
            settings,
            "HeapHardLimitSOH, LOH and POH are applied as their sum: one limit of %zu bytes for all objects",
            blueprint->hard_limit_bytes);
    return true;
}

static bool resolve_hard_limit(struct blueprint *blueprint, struct settings *settings,
                               const struct memory_status *memory, harrow_error *error) {
    size_t *limit_bytes = &blueprint->hard_limit_bytes;
    enum setting_id id;
    if (resolve_limit_parts(blueprint, settings, memory)) {
        id = first_limit_part(settings);
    } else if (settings_is_set(settings, SETTING_HEAP_HARD_LIMIT)) {
        id = SETTING_HEAP_HARD_LIMIT;
        *limit_bytes = settings_number(settings, id);
        note_if_set(settings, SETTING_HEAP_HARD_LIMIT_PERCENT, "HeapHardLimit comes first");
        settings_record_effective(settings, SETTING_HEAP_HARD_LIMIT_PERCENT, 0);
    } else if (settings_is_set(settings, SETTING_HEAP_HARD_LIMIT_PERCENT)) {
        id = SETTING_HEAP_HARD_LIMIT_PERCENT;
        *limit_bytes = memory->total_bytes * settings_number(settings, id) / 100;
    } else {
        if (memory->limited_by_cgroup) {
            *limit_bytes = larger(memory->total_bytes * CGROUP_LIMIT_PERCENT / 100, CGROUP_LIMIT_FLOOR_BYTES);
            blueprint->limit_setting = "the cgroup's memory limit";
        }
        return true;
    }
    blueprint->limit_setting =
        id == first_limit_part(settings) ? "the sum of HeapHardLimitSOH, LOH and POH" : setting_name(id);
    if (*limit_bytes < HEAP_MIN_BYTES)
        return config_blame(error, settings, id,
                            " gives a limit of %zu bytes, but a heap needs at least %zuMB", *limit_bytes,
                            HEAP_MIN_BYTES / MIB);
    return true;
}

static size_t lower_to_largest_heap(struct settings *settings, const char *name, size_t bytes) {
    if (bytes <= MAX_RESERVATION_BYTES)
        return bytes;
    settings_add_note(settings, "%s is lowered to %zuTB, the size of the largest heap", name,
                      MAX_RESERVATION_BYTES >> 40);
    return MAX_RESERVATION_BYTES;
}

static bool resolve_possible_limit(struct blueprint *blueprint, struct settings *settings,
                                   const struct memory_status *memory, harrow_error *error) {
    if (!resolve_hard_limit(blueprint, settings, memory, error))
        return false;
    blueprint->hard_limit_bytes =
        lower_to_largest_heap(settings, "HeapHardLimit", blueprint->hard_limit_bytes);
    return true;
}

static bool affinity_allows(const struct settings *settings, unsigned os_index) {
    uint64_t mask = settings_number(settings, SETTING_HEAP_AFFINITIZE_MASK);
    if (settings_number(settings, SETTING_NO_AFFINITIZE))
        return true;
    bool in_mask = !mask || (os_index < UINT64_WIDTH && (mask >> os_index & 1));
    bool in_ranges = !settings_is_set(settings, SETTING_HEAP_AFFINITIZE_RANGES) ||
                     settings_ranges_include(settings, os_index);
    return in_mask && in_ranges;
}

static bool find_candidates(struct candidates *candidates, struct settings *settings,
                            const struct machine *machine, harrow_error *error) {
    candidates->count = 0;
    for (unsigned processor = 0; processor < machine->processor_count; processor++)
        if (candidates->count < MAX_HEAPS &&
            affinity_allows(settings, machine->processors[processor].os_index))
            candidates->processors[candidates->count++] = processor;
    if (candidates->count > 0)
        return true;

    bool has_ranges = settings_is_set(settings, SETTING_HEAP_AFFINITIZE_RANGES);
    bool has_both = has_ranges && settings_is_set(settings, SETTING_HEAP_AFFINITIZE_MASK);
    enum setting_id id = has_ranges ? SETTING_HEAP_AFFINITIZE_RANGES : SETTING_HEAP_AFFINITIZE_MASK;
    return config_blame(error, settings, id, "%s leaves none of the %u processors that this process may use",
                        has_both ? " with HeapAffinitizeMask" : "", machine->processor_count);
}

static unsigned count_server_heaps(struct settings *settings, unsigned usable_processors,
                                   size_t limit_bytes) {
    uint64_t count = number_or(settings, SETTING_HEAP_COUNT, usable_processors);
    if (count > usable_processors) {
        settings_add_note(settings, "HeapCount (%s) is lowered from %" PRIu64 " to the %u usable processors",
                          settings_origin(settings, SETTING_HEAP_COUNT), count, usable_processors);
        count = usable_processors;
    }
    size_t affordable = larger(limit_bytes / SERVER_HEAP_MIN_BYTES, 1);
    if (limit_bytes && count > affordable) {
        settings_add_note(settings,
                          "HeapCount is lowered from %" PRIu64
                          " to %zu: each heap needs %zuMB of the %zuMB limit",
                          count, affordable, SERVER_HEAP_MIN_BYTES / MIB, limit_bytes / MIB);
        count = affordable;
    }
    return (unsigned)count;
}

static void plan_server(struct blueprint *blueprint, struct settings *settings,
                        const struct candidates *candidates, unsigned usable_processors) {
    blueprint->fixed.server = true;
    blueprint->fixed.bind_threads = !settings_number(settings, SETTING_NO_AFFINITIZE);
    blueprint->fixed.numa_aware = settings_number(settings, SETTING_NUMA_AWARE);
    blueprint->fixed.nursery_count =
        count_server_heaps(settings, usable_processors, blueprint->hard_limit_bytes);
    if (number_or(settings, SETTING_DYNAMIC_ADAPTATION_MODE, !settings_is_set(settings, SETTING_HEAP_COUNT)))
        blueprint->fixed.adaptive_nursery_limit = (unsigned)smaller(
            number_or(settings, SETTING_MAX_HEAP_COUNT, MAX_HEAPS), blueprint->fixed.nursery_count);
    else
        note_if_set(settings, SETTING_MAX_HEAP_COUNT, "it needs DynamicAdaptationMode=1");
    /* Even steps through the topology's order spread the heaps over nodes, then caches, then cores. */
    for (unsigned heap = 0; heap < blueprint->fixed.nursery_count; heap++)
        blueprint->fixed.nursery_processors[heap] =
            candidates->processors[heap * candidates->count / blueprint->fixed.nursery_count];
}

static bool resolve_backend(struct blueprint *blueprint, struct settings *settings,
                            const struct machine *machine, harrow_error *error) {
    if (!settings_number(settings, SETTING_SERVER)) {
        note_if_set(settings, SETTING_HEAP_COUNT, "it is for server mode");
        note_if_set(settings, SETTING_MAX_HEAP_COUNT, "it is for server mode");
        note_if_set(settings, SETTING_HEAP_AFFINITIZE_MASK, "it is for server mode");
        note_if_set(settings, SETTING_HEAP_AFFINITIZE_RANGES, "it is for server mode");
        return true;
    }
    if (settings_number(settings, SETTING_NO_AFFINITIZE)) {
        note_if_set(settings, SETTING_HEAP_AFFINITIZE_MASK, "NoAffinitize is set");
        note_if_set(settings, SETTING_HEAP_AFFINITIZE_RANGES, "NoAffinitize is set");
    }
    struct candidates candidates;
    if (!find_candidates(&candidates, settings, machine, error))
        return false;
    unsigned usable =
        machine->quota_processors ? smaller(candidates.count, machine->quota_processors) : candidates.count;
    if (usable > 1) {
        plan_server(blueprint, settings, &candidates, usable);
    } else {
        note_if_set(settings, SETTING_SERVER,
                    "with one usable processor the collector runs in workstation mode");
    }
    return true;
}

/* Takes the default bounds in `bounds`, and applies what the settings say of this generation. */
static bool resolve_budget(struct budget_bounds *bounds, struct settings *settings,
                           enum generation generation, harrow_error *error) {
    enum setting_id size_id = SETTING_GEN0_SIZE + generation;
    enum setting_id min_id = SETTING_GEN0_MIN_BUDGET + generation;
    enum setting_id max_id = SETTING_GEN0_MAX_BUDGET + generation;
    size_t given_min_bytes = number_or(settings, min_id, 0);
    size_t given_max_bytes = number_or(settings, max_id, SIZE_MAX);
    if (given_min_bytes > given_max_bytes)
        return config_blame(error, settings, min_id, " is %zu bytes, above the %zu of %s (%s)",
                            given_min_bytes, given_max_bytes, setting_name(max_id),
                            settings_origin(settings, max_id));

    if (settings_is_set(settings, size_id)) {
        bounds->min_bytes = bounds->max_bytes = settings_number(settings, size_id);
        note_if_set(settings, min_id, "the generation's size is fixed");
        note_if_set(settings, max_id, "the generation's size is fixed");
    } else {
        bounds->min_bytes = given_min_bytes;
        bounds->max_bytes = number_or(settings, max_id, larger(bounds->max_bytes, given_min_bytes));
    }
    settings_record_effective(settings, min_id, bounds->min_bytes);
    settings_record_effective(settings, max_id, bounds->max_bytes);
    return true;
}

static bool resolve_budgets(struct blueprint *blueprint, struct settings *settings,
                            const struct machine *machine, const struct memory_status *memory,
                            harrow_error *error) {
    blueprint->tuning.nursery_count = blueprint->fixed.nursery_count;
    blueprint->tuning.cache_bytes = machine->processors[blueprint->fixed.nursery_processors[0]].cache_bytes;
    for (enum generation generation = GEN0; generation < GENERATION_COUNT; generation++) {
        struct budget_bounds *bounds = &blueprint->tuning.budgets[generation];
        bounds->max_bytes =
            generation == GEN2 ? memory->total_bytes : defaults_of(blueprint)->max_young_bytes;
        if (!resolve_budget(bounds, settings, generation, error))
            return false;
    }
    return true;
}

static void resolve_pacing(struct blueprint *blueprint, struct settings *settings) {
    struct tuning *tuning = &blueprint->tuning;
    bool is_blocking = declines_background(&blueprint->fixed);
    tuning->latency_mode =
        number_or(settings, SETTING_LATENCY_MODE, is_blocking ? LATENCY_BATCH : LATENCY_INTERACTIVE);
    if (!latency_mode_is_possible(tuning->latency_mode, &blueprint->fixed)) {
        settings_add_note(settings, "LatencyMode (%s) is Batch, since SustainedLowLatency needs Concurrent",
                          settings_origin(settings, SETTING_LATENCY_MODE));
        tuning->latency_mode = LATENCY_BATCH;
    }
    uint64_t default_goal_ns = blueprint->fixed.concurrent ? defaults_of(blueprint)->pause_goal_ns
                                                           : defaults_of(blueprint)->blocking_pause_goal_ns;
    tuning->pause_goal_ns = number_or(settings, SETTING_PAUSE_GOAL, default_goal_ns);
    /* Spelling the default out changes nothing. A heap that starts in Batch mode has no goal by default. */
    bool is_default =
        tuning->pause_goal_ns == default_goal_ns &&
        (tuning->latency_mode != LATENCY_BATCH || !settings_is_set(settings, SETTING_PAUSE_GOAL));
    tuning->asked_pause_goal_ns = is_default ? 0 : tuning->pause_goal_ns;
    tuning->is_server = blueprint->fixed.server;
    tuning->high_memory_percent = settings_number(settings, SETTING_HIGH_MEMORY_PERCENT);
    tuning->alternates_direct = settings_number(settings, SETTING_STRESS_DIRECT_ALLOCATION);
    tuning->conserve_memory = settings_number(settings, SETTING_CONSERVE_MEMORY);
    tuning->soft_limit_bytes = settings_number(settings, SETTING_HEAP_SOFT_LIMIT);
    tuning->overhead_limit_percent = settings_number(settings, SETTING_OVERHEAD_LIMIT);
    tuning->adaptive_nursery_limit = blueprint->fixed.adaptive_nursery_limit;
    tuning->retain_vm = settings_number(settings, SETTING_RETAIN_VM);
}

static size_t resolve_large_object_bytes(struct settings *settings) {
    size_t bytes = settings_number(settings, SETTING_LOH_THRESHOLD);
    if (bytes <= LARGE_OBJECT_MAX_BYTES)
        return bytes;
    settings_add_note(settings, "LOHThreshold (%s) is lowered to %zuKB, the size of the largest small object",
                      settings_origin(settings, SETTING_LOH_THRESHOLD), LARGE_OBJECT_MAX_BYTES / KIB);
    return LARGE_OBJECT_MAX_BYTES;
}

/* Twice the memory, so that gaps between large objects do not use up the addresses first; and that on each
 * node, as one node's threads may do all the allocating. */
static size_t default_reservation_bytes(const struct blueprint *blueprint, const struct machine *machine,
                                        const struct memory_status *memory) {
    size_t limit_bytes = blueprint->hard_limit_bytes;
    size_t doubled_bytes = 2 * (limit_bytes ? limit_bytes : memory->total_bytes);
    size_t wanted_bytes = machine->node_count * larger(doubled_bytes, NODE_RESERVATION_MIN_BYTES);
    size_t ceiling_bytes = larger(doubled_bytes, RESERVATION_USUAL_MAX_BYTES);
    size_t bytes = smaller(smaller(wanted_bytes, ceiling_bytes), MAX_RESERVATION_BYTES);
    /* A process has addresses for under 2,000 of those, and so many heaps cannot all be large. */
    size_t share_bytes = bytes * UNCROWDED_HEAP_COUNT / (timer_client_count() + 1);
    return smaller(bytes, larger(share_bytes, machine->node_count *
                                                  larger(2 * limit_bytes, CROWDED_RESERVATION_MIN_BYTES)));
}

static void record_effective_values(const struct blueprint *blueprint, struct settings *settings) {
    settings_record_effective(settings, SETTING_SERVER, blueprint->fixed.server);
    settings_record_effective(settings, SETTING_CONCURRENT, blueprint->fixed.concurrent);
    settings_record_effective(settings, SETTING_HEAP_COUNT, blueprint->fixed.nursery_count);
    unsigned nursery_limit = blueprint->fixed.adaptive_nursery_limit;
    settings_record_effective(settings, SETTING_DYNAMIC_ADAPTATION_MODE, nursery_limit != 0);
    settings_record_effective(settings, SETTING_MAX_HEAP_COUNT,
                              nursery_limit ? nursery_limit : blueprint->fixed.nursery_count);
    settings_record_effective(settings, SETTING_LOH_THRESHOLD, blueprint->fixed.large_object_bytes);
    settings_record_effective(settings, SETTING_REGION_RANGE, blueprint->fixed.reservation_bytes);
    settings_record_effective(settings, SETTING_PAUSE_GOAL, pause_goal_in_force_ns(&blueprint->tuning));
    settings_record_effective(settings, SETTING_LATENCY_MODE, blueprint->tuning.latency_mode);
    settings_record_effective(settings, SETTING_HEAP_HARD_LIMIT, blueprint->hard_limit_bytes);
}

bool blueprint_resolve(struct blueprint *blueprint, struct settings *settings, const struct machine *machine,
                       const struct memory_status *memory, harrow_error *error) {
    *blueprint = (struct blueprint){.fixed = {
                                        .large_object_bytes = resolve_large_object_bytes(settings),
                                        .event_log_path = settings_text(settings, SETTING_EVENT_LOG),
                                        .concurrent = settings_number(settings, SETTING_CONCURRENT),
                                        .nursery_count = 1,
                                        .huge_pages = settings_number(settings, SETTING_HUGE_PAGES),
                                        .verify = settings_number(settings, SETTING_VERIFY),
                                        .stress_allocations = settings_number(settings, SETTING_STRESS),
                                    }};
    if (!resolve_possible_limit(blueprint, settings, memory, error) ||
        !resolve_backend(blueprint, settings, machine, error) ||
        !resolve_budgets(blueprint, settings, machine, memory, error))
        return false;
    resolve_pacing(blueprint, settings);
    blueprint->fixed.reservation_bytes = lower_to_largest_heap(
        settings, "RegionRange",
        number_or(settings, SETTING_REGION_RANGE, default_reservation_bytes(blueprint, machine, memory)));
    record_effective_values(blueprint, settings);
    return true;
}

bool blueprint_retune(struct blueprint *blueprint, const struct fixed_choices *fixed,
                      struct settings *settings, const struct machine *machine,
                      const struct memory_status *memory, harrow_error *error) {
    *blueprint = (struct blueprint){.fixed = *fixed};
    if (!resolve_possible_limit(blueprint, settings, memory, error) ||
        !resolve_budgets(blueprint, settings, machine, memory, error))
        return false;
    resolve_pacing(blueprint, settings);
    record_effective_values(blueprint, settings);
    return true;
}
