/* The two functions that the runtime looks for, called once, on the thread that starts it. */
#include "hosts/dotnet/events.h"
#include "hosts/dotnet/plugin.h"

#include <harrow/base.h>

struct plugin plugin;

static const struct runtime_version known_versions[] = {
    {1, 2, 0x10000000, 0x08000000},                 /* .NET 8 */
    {2, 3, 0x00200000, TYPE_FINALIZER_IS_CRITICAL}, /* .NET 9 */
    {4, 5, 0x00200000, TYPE_FINALIZER_IS_CRITICAL}, /* .NET 10 */
};

static uint32_t runtime_interface_major;
static struct heap_methods heap_methods;
static const struct heap_methods *heap_object = &heap_methods;

HARROW_API void GC_VersionInfo(struct version_info *version);
HARROW_API hresult GC_Initialize(struct runtime *runtime, void **heap, void **handles,
                                 struct debugger_block *debugger);

/* It arrives holding the version of the runtime's side. */
void GC_VersionInfo(struct version_info *version) {
    runtime_interface_major = version->major;
    *version = (struct version_info){GC_INTERFACE_MAJOR, GC_INTERFACE_MINOR, 0, "Harrow " HARROW_VERSION};
}

static hresult initialize(void *self) {
    runtime_set_barrier(BARRIER_INITIALIZE);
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
    if (instance_create(&plugin.instance, &copy, &host, &plugin.observer, error))
        return true;
    settings->has_culprit = plugin.instance.settings.has_culprit;
    settings->culprit = plugin.instance.settings.culprit;
    instance_destroy(&plugin.instance);
    return false;
}

/* A request that cannot be met must not keep the application from starting. */
static bool create_instance(void) {
    struct settings settings;
    harrow_error error;
    settings_gather(&settings);
    bool is_created;
    while (!(is_created = try_to_create(&settings, &error)) && settings.has_culprit) {
        settings_note_ignored(&settings, &error);
        settings_unset(&settings, settings.culprit);
    }
    settings_release(&settings);
    if (!is_created)
        report_warning("%s", error.message);
    for (size_t i = 0; is_created && settings_note(&plugin.instance.settings, i); i++)
        report_warning("%s", settings_note(&plugin.instance.settings, i));
    return is_created;
}

/* The interface's own version does not change with every release, so the debugger block's counts too. */
static const struct runtime_version *recognize_runtime(const struct debugger_block *debugger) {
    uint8_t major = debugger ? debugger->major : 0, minor = debugger ? debugger->minor : 0;
    for (size_t i = 0; i < sizeof known_versions / sizeof *known_versions; i++)
        if (runtime_interface_major == known_versions[i].interface_major && major == GC_INTERFACE_MAJOR &&
            minor == known_versions[i].collector_minor)
            return &known_versions[i];
    report_warning("this runtime has version %u of the collector interface and expects collector %u.%u, but "
                   "Harrow %s knows only .NET 8, 9 and 10; "
                   "unset DOTNET_GCPath and DOTNET_GCName, or set UseHarrowGC to false, to use the runtime's "
                   "own collector",
                   runtime_interface_major, major, minor, HARROW_VERSION);
    return NULL;
}

hresult GC_Initialize(struct runtime *runtime, void **heap, void **handles, struct debugger_block *debugger) {
    plugin.runtime = runtime;
    if (!(plugin.version = recognize_runtime(debugger)) || !create_instance())
        return HRESULT_FAIL;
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
    return HRESULT_OK;
}
