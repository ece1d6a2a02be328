/* GC.GetConfigurationVariables and GC.RefreshMemoryLimit. Managed threads enter. */
#include "config/table.h"
#include "core/collect/steering.h"
#include "hosts/dotnet/plugin.h"
#include "instance/retune.h"

#include <harrow/base.h>
#include <inttypes.h>
#include <stdio.h>

/* Programs that were written for .NET's collector look for these names. */
static const char *const stock_names[SETTING_COUNT] = {
    [SETTING_SERVER] = "ServerGC",
    [SETTING_CONCURRENT] = "ConcurrentGC",
    [SETTING_GEN0_MAX_BUDGET] = "GCGen0MaxBudget",
    [SETTING_DYNAMIC_ADAPTATION_MODE] = "GCDynamicAdaptationMode",
    [SETTING_HEAP_AFFINITIZE_MASK] = "GCHeapAffinitizeMask",
    [SETTING_HEAP_AFFINITIZE_RANGES] = "GCHeapAffinitizeRanges",
    [SETTING_HEAP_HARD_LIMIT] = "GCHeapHardLimit",
    [SETTING_HEAP_HARD_LIMIT_PERCENT] = "GCHeapHardLimitPercent",
    [SETTING_HEAP_HARD_LIMIT_SOH] = "GCHeapHardLimitSOH",
    [SETTING_HEAP_HARD_LIMIT_LOH] = "GCHeapHardLimitLOH",
    [SETTING_HEAP_HARD_LIMIT_POH] = "GCHeapHardLimitPOH",
    [SETTING_HEAP_HARD_LIMIT_SOH_PERCENT] = "GCHeapHardLimitSOHPercent",
    [SETTING_HEAP_HARD_LIMIT_LOH_PERCENT] = "GCHeapHardLimitLOHPercent",
    [SETTING_HEAP_HARD_LIMIT_POH_PERCENT] = "GCHeapHardLimitPOHPercent",
    [SETTING_HIGH_MEMORY_PERCENT] = "GCHighMemPercent",
    [SETTING_CONSERVE_MEMORY] = "GCConserveMem",
    [SETTING_REGION_RANGE] = "GCRegionRange",
};

/* The keys of .NET's that stand for nothing which can be set in Harrow. To .NET, 0 means unset. */
static const struct {
    const char *name;
    enum config_value_kind kind;
    int64_t value;
} constants[] = {
    {"GCCpuGroup", CONFIG_BOOLEAN, false},
    {"GCLargePages", CONFIG_BOOLEAN, false},
    {"GCRegionSize", CONFIG_INTEGER, REGION_BYTES},
    {"UOHWaitBGCSizeIncPercent", CONFIG_INTEGER, 0},
    {"GCDTargetTCP", CONFIG_INTEGER, 0},
    {"GCDGen0GrowthPercent", CONFIG_INTEGER, 0},
    {"GCDGen0GrowthMinFactor", CONFIG_INTEGER, 0},
    {"GCDGen0GrowthMaxFactor", CONFIG_INTEGER, 0},
};

/* A limit by kind of heap is 0 unless it is part of the limit in force: see resolve_limit_parts in
 * instance/blueprint.c. As in .NET, one that was given as a share is also told in bytes. */
static uint64_t limit_part(const struct settings *settings, enum setting_id id) {
    enum { KINDS = SETTING_HEAP_HARD_LIMIT_SOH_PERCENT - SETTING_HEAP_HARD_LIMIT_SOH };
    const enum setting_id shares = SETTING_HEAP_HARD_LIMIT_SOH_PERCENT;
    if (settings_is_set(settings, SETTING_HEAP_HARD_LIMIT) ||
        settings_is_set(settings, SETTING_HEAP_HARD_LIMIT_PERCENT))
        return 0;
    if (settings_is_set(settings, SETTING_HEAP_HARD_LIMIT_SOH))
        return id < shares ? settings_number(settings, id) : 0;
    if (!settings_is_set(settings, shares))
        return 0;
    if (id >= shares)
        return settings_number(settings, id);
    return instance_limit_bytes(&plugin.instance) * settings_number(settings, id + KINDS) /
           (settings_number(settings, shares) + settings_number(settings, shares + 1) +
            settings_number(settings, shares + 2));
}

static uint64_t value_in_force(enum setting_id id) {
    if (id == SETTING_HEAP_HARD_LIMIT)
        return instance_limit_bytes(&plugin.instance);
    if (id == SETTING_LATENCY_MODE)
        return collector_tuning(the_collector()).latency_mode;
    const struct settings *settings = &plugin.instance.in_force;
    bool is_limit_part = id >= SETTING_HEAP_HARD_LIMIT_SOH && id <= SETTING_HEAP_HARD_LIMIT_POH_PERCENT;
    lock_acquire(&plugin.instance.in_force_lock);
    uint64_t value = is_limit_part ? limit_part(settings, id) : settings_effective(settings, id);
    lock_release(&plugin.instance.in_force_lock);
    return value;
}

static void report_setting(enum setting_id id, const char *name, void *context, config_callback *visit) {
    const struct settings *settings = &plugin.instance.settings;
    enum value_kind kind = setting_row(id)->kind;
    uint64_t number = value_in_force(id);
    const char *text = settings_text(settings, id);
    if (kind == VALUE_RANGES || kind == VALUE_PATH)
        visit(context, name, name, CONFIG_TEXT, (int64_t)address_of(text ? text : ""));
    else
        visit(context, name, name, kind == VALUE_BOOL ? CONFIG_BOOLEAN : CONFIG_INTEGER,
              (int64_t)(kind == VALUE_DURATION ? number / NS_PER_MS : number));
}

/* One of the two by which the runtime found the plug-in. */
static void report_selector(const char *name, const char *key, void *context, config_callback *visit) {
    const char *text = NULL;
    bool is_set = RUNTIME(get_text_setting, name, key, &text);
    visit(context, name, name, CONFIG_TEXT, (int64_t)address_of(is_set ? text : ""));
    if (is_set)
        RUNTIME(free_text_setting, text);
}

static void visit_settings(void *self, void *context, config_callback *visit) {
    visit(context, "HarrowVersion", "HarrowVersion", CONFIG_TEXT, (int64_t)address_of(HARROW_VERSION));
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        report_setting(id, setting_name(id), context, visit);
        if (stock_names[id])
            report_setting(id, stock_names[id], context, visit);
    }
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        visit(context, constants[i].name, constants[i].name, constants[i].kind, constants[i].value);
    report_selector("GCName", "System.GC.Name", context, visit);
    report_selector("GCPath", "System.GC.Path", context, visit);
}

/* ---- A new limit ---- */

enum { REFRESHED, LIMIT_TOO_LOW, LIMIT_INVALID };

/* Asked for a limit, the runtime gives the value that the program put in AppContext. If there is none, it
 * gives its own reading of the start-up settings instead, and that is wrong for a value with a unit, such as
 * 2GB. The two cannot be told apart, so a value is applied only if it differs from the last one seen. Under
 * the collection lock. */
static struct limit {
    enum setting_id id;
    int64_t last_value;
} limits[] = {{SETTING_HEAP_HARD_LIMIT, 0}, {SETTING_HEAP_HARD_LIMIT_PERCENT, 0}};
enum { LIMIT_COUNT = sizeof limits / sizeof *limits };

static int64_t runtime_value(const struct limit *limit) {
    int64_t value = 0;
    RUNTIME(get_integer_setting, stock_names[limit->id], NULL, &value);
    return value;
}

/* Why the settings refused a value. */
static int refusal(const struct limit *limit, int64_t value) {
    return limit->id == SETTING_HEAP_HARD_LIMIT && value > 0 && value < HEAP_MIN_BYTES ? LIMIT_TOO_LOW
                                                                                       : LIMIT_INVALID;
}

static void refresh(void *status_out) {
    int *status = status_out;
    struct memory_status memory = memory_status_read("");
    struct settings wanted;
    harrow_error error;
    int64_t values[LIMIT_COUNT];
    housekeeping_follow_memory(&plugin.instance, &memory);
    if (!settings_copy(&wanted, &plugin.instance.in_force)) {
        *status = LIMIT_INVALID;
        return;
    }
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        char text[24];
        (void)snprintf(text, sizeof text, "%" PRId64, values[i] = runtime_value(&limits[i]));
        if (values[i] != limits[i].last_value &&
            !settings_set(&wanted, setting_name(limits[i].id), text, SOURCE_OVERRIDE, "AppContext", &error))
            *status = refusal(&limits[i], values[i]);
    }
    if (*status == REFRESHED && !retune_settings(&plugin.instance, &wanted, &error))
        *status = LIMIT_TOO_LOW;
    for (size_t i = 0; i < LIMIT_COUNT && *status == REFRESHED; i++)
        limits[i].last_value = values[i];
    settings_release(&wanted);
}

static int refresh_memory_limit(void *self) {
    int status = REFRESHED;
    instance_exclusively(&plugin.instance, refresh, &status);
    return status;
}

void fill_configuration_methods(struct heap_methods *methods) {
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        limits[i].last_value = runtime_value(&limits[i]);
    methods->visit_settings = visit_settings;
    methods->refresh_memory_limit = refresh_memory_limit;
}
