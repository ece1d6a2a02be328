/* The two functions that the runtime looks for, called once, on the thread that starts it. They give it
 * Harrow, or .NET's own collector where Harrow cannot run or is not wanted. */
#include "config/required_collector.h"
#include "hosts/dotnet/events.h"
#include "hosts/dotnet/off_switch.h"
#include "hosts/dotnet/plugin.h"
#include "hosts/dotnet/stock_collector.h"
#include "hosts/dotnet/stock_settings.h"
#include "instance/timer_thread.h"

#include <harrow/base.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct plugin plugin;

static const struct runtime_version known_versions[] = {
    {1, 2, 0x10000000, 0x08000000},                 /* .NET 8 */
    {2, 3, 0x00200000, TYPE_FINALIZER_IS_CRITICAL}, /* .NET 9 */
    {4, 5, 0x00200000, TYPE_FINALIZER_IS_CRITICAL}, /* .NET 10 */
};

static struct version_info runtime_interface;
static struct heap_methods heap_methods;
static const struct heap_methods *heap_object = &heap_methods;

HARROW_API void GC_VersionInfo(struct version_info *version);
HARROW_API hresult GC_Initialize(struct runtime *runtime, void **heap, void **handles,
                                 struct debugger_block *debugger);

/* It arrives holding the version of the runtime's side. The runtime refuses an answer that is too old for it,
 * and that is before we learn enough to choose a collector. So where its own collector is later than Harrow,
 * which is then the one that will run, that one's version is the answer. */
void GC_VersionInfo(struct version_info *version) {
    runtime_interface = *version;
    *version = (struct version_info){GC_INTERFACE_MAJOR, GC_INTERFACE_MINOR, 0, "Harrow " HARROW_VERSION};
    struct stock_collector stock;
    if (!stock_collector_load(&stock, runtime_interface))
        return;
    if (stock.version.major > version->major ||
        (stock.version.major == version->major && stock.version.minor > version->minor)) {
        version->major = stock.version.major;
        version->minor = stock.version.minor;
    }
    stock_collector_unload(&stock);
}

static hresult initialize(void *self) {
    runtime_set_barrier(BARRIER_INITIALIZE);
    events_poll_sessions();
    return HRESULT_OK;
}

/* After a failure, `settings->has_culprit` tells whether one request was to blame. */
static bool try_to_create(struct settings *settings, harrow_error *error) {
    struct host host = runtime_host();
    struct settings copy;
    settings->has_culprit = false;
    if (!settings_copy(&copy, settings))
        return fail_with(error, "no memory for the settings");
    plugin.observer = (struct observer){.notify = history_observe};
    if (instance_create(&plugin.instance, &copy, &host, &plugin.observer, error)) {
        timer_thread_start(&plugin.instance); /* a program may ask for the memory load at any time */
        return true;
    }
    settings->has_culprit = plugin.instance.settings.has_culprit;
    settings->culprit = plugin.instance.settings.culprit;
    instance_destroy(&plugin.instance);
    return false;
}

/* A request that cannot be met must not keep the application from starting. */
static bool create_instance(harrow_error *error) {
    struct settings settings;
    settings_gather(&settings);
    bool is_created;
    while (!(is_created = try_to_create(&settings, error)) && settings.has_culprit) {
        settings_note_ignored(&settings, error);
        settings_unset(&settings, settings.culprit);
    }
    settings_release(&settings);
    for (size_t i = 0; is_created && settings_note(&plugin.instance.settings, i); i++)
        report_warning("%s", settings_note(&plugin.instance.settings, i));
    return is_created;
}

/* The interface's own version does not change with every release, so the debugger block's counts too. */
static const struct runtime_version *recognize_runtime(const struct debugger_block *debugger,
                                                       harrow_error *error) {
    uint8_t major = debugger ? debugger->major : 0, minor = debugger ? debugger->minor : 0;
    for (size_t i = 0; i < sizeof known_versions / sizeof *known_versions; i++)
        if (runtime_interface.major == known_versions[i].interface_major && major == GC_INTERFACE_MAJOR &&
            minor == known_versions[i].collector_minor)
            return &known_versions[i];
    return null_with(
        error,
        "this runtime has version %u of the collector interface and expects collector %u.%u, but "
        "Harrow %s knows only .NET 8, 9 and 10",
        runtime_interface.major, major, minor, HARROW_VERSION);
}

/* Whether .NET's collector may run in Harrow's place, and has been loaded. Says so, or why not. */
static bool fall_back(struct stock_collector *stock, const harrow_error *obstacle) {
    const char *required = getenv(REQUIRED_COLLECTOR_VARIABLE);
    if (required && strcmp(required, REQUIRE_HARROW) == 0) {
        report_warning("this run must be on Harrow, which cannot start: %s", obstacle->message);
        _exit(EXIT_FAILURE); /* `harrow` quotes the last line, and the runtime would add an error code */
    }
    if (!stock_collector_load(stock, runtime_interface)) {
        report_warning("%s; no collector of .NET's lies beside this runtime, so unset DOTNET_GCPath and "
                       "DOTNET_GCName, or set UseHarrowGC to false",
                       obstacle->message);
        return false;
    }
    report_warning("the program runs on .NET's own collector: %s", obstacle->message);
    return true;
}

static void offer_harrow(void **heap, void **handles, struct debugger_block *debugger) {
    debugger_block_fill(debugger);
    heap_methods.initialize = initialize;
    fill_allocation_methods(&heap_methods);
    fill_control_methods(&heap_methods);
    fill_diagnostic_methods(&heap_methods);
    fill_event_methods(&heap_methods);
    fill_walk_methods(&heap_methods);
    fill_finalization_methods(&heap_methods);
    fill_object_methods(&heap_methods);
    fill_configuration_methods(&heap_methods);
    fill_statistics_methods(&heap_methods);
    fill_suspension_methods(&heap_methods);
    *heap = &heap_object;
    *handles = handle_manager();
}

/* A variable that is set for a whole fleet must not stop the program that has no other collector. */
static bool obey_off_switch(struct stock_collector *stock) {
    if (!harrow_is_switched_off())
        return false;
    if (fall_back(stock, &(harrow_error){OFF_SWITCH_VARIABLE " is off"}))
        return true;
    report_warning("the program stays on Harrow");
    return false;
}

enum choice { CHOSE_HARROW, CHOSE_STOCK, CHOSE_NONE };

/* Leaves the one that it chose created, or loaded. `obstacle` says why if the runtime is unknown. */
static enum choice choose_collector(struct stock_collector *stock, harrow_error *obstacle) {
    if (stock_collector_is_asked_for()) {
        if (stock_collector_load(stock, runtime_interface))
            return CHOSE_STOCK;
        report_warning(".NET's own collector is asked for, but none lies beside this runtime; "
                       "build the program with UseHarrowGC set to false");
        return CHOSE_NONE;
    }
    if (obey_off_switch(stock))
        return CHOSE_STOCK;
    if (plugin.version && create_instance(obstacle))
        return CHOSE_HARROW;
    return fall_back(stock, obstacle) ? CHOSE_STOCK : CHOSE_NONE;
}

hresult GC_Initialize(struct runtime *runtime, void **heap, void **handles, struct debugger_block *debugger) {
    struct stock_collector stock;
    harrow_error obstacle;
    plugin.runtime = runtime;
    plugin.version = recognize_runtime(debugger, &obstacle);
    enum choice choice = choose_collector(&stock, &obstacle);
    if (choice == CHOSE_STOCK)
        return stock.initialize(plugin.version ? runtime_reading_units(runtime) : runtime, heap, handles,
                                debugger);
    if (choice == CHOSE_NONE)
        return HRESULT_FAIL;
    offer_harrow(heap, handles, debugger);
    return HRESULT_OK;
}
