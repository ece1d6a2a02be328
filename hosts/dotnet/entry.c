/* The two functions that the runtime looks for, called once, on the thread that starts it. */
#include "hosts/dotnet/plugin.h"

#include <harrow/base.h>

struct plugin plugin;

static struct version_info runtime_version;
static struct heap_methods heap_methods;
static const struct heap_methods *heap_object = &heap_methods;

HARROW_API void GC_VersionInfo(struct version_info *version);
HARROW_API hresult GC_Initialize(struct runtime *runtime, void **heap, void **handles,
                                 void *debugger_variables);

/* It arrives holding the version of the runtime's side. */
void GC_VersionInfo(struct version_info *version) {
    runtime_version = *version;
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
    plugin.observer = (struct observer){.notify = runtime_observe};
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

hresult GC_Initialize(struct runtime *runtime, void **heap, void **handles, void *debugger_variables) {
    if (runtime_version.major != RUNTIME_INTERFACE_MAJOR) {
        report_warning(
            "this runtime has version %u of the collector interface, but Harrow %s needs version %d, "
            "which is .NET 10's; unset DOTNET_GCPath to use the runtime's own collector",
            runtime_version.major, HARROW_VERSION, RUNTIME_INTERFACE_MAJOR);
        return HRESULT_FAIL;
    }
    plugin.runtime = runtime;
    if (!create_instance())
        return HRESULT_FAIL;
    heap_methods.initialize = initialize;
    fill_allocation_methods(&heap_methods);
    fill_control_methods(&heap_methods);
    fill_diagnostic_methods(&heap_methods);
    fill_finalization_methods(&heap_methods);
    fill_object_methods(&heap_methods);
    fill_configuration_methods(&heap_methods);
    fill_statistics_methods(&heap_methods);
    fill_suspension_methods(&heap_methods);
    *heap = &heap_object;
    *handles = handle_manager();
    return HRESULT_OK;
}
