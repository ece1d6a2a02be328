/* See stock_collector.h. */
#include "hosts/dotnet/stock_collector.h"

#include "config/required_collector.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first has regions, like the collector that is built in, but .NET 8 lacks it. */
static const char with_regions[] = "libclrgcexp.so", with_segments[] = "libclrgc.so";

static bool variable_is(const char *variable, const char *wanted) {
    const char *value = getenv(variable);
    return value && strcmp(value, wanted) == 0;
}

/* The NuGet package gives the plug-in this library's name, so a request for that one arrives here too. */
static bool segments_are_asked_for(void) {
    return !getenv("DOTNET_GCPath") &&
           (variable_is("DOTNET_GCName", with_segments) || variable_is("COMPlus_GCName", with_segments));
}

bool stock_collector_is_asked_for(void) {
    return variable_is(REQUIRED_COLLECTOR_VARIABLE, REQUIRE_STOCK) || segments_are_asked_for();
}

static void *open_beside_runtime(const char *name) {
    void *runtime = dlopen("libcoreclr.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!runtime)
        return NULL;
    char folder[PATH_MAX], path[PATH_MAX + NAME_MAX];
    bool has_folder = dlinfo(runtime, RTLD_DI_ORIGIN, folder) == 0;
    dlclose(runtime);
    if (!has_folder)
        return NULL;
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    return dlopen(path, RTLD_LAZY);
}

bool stock_collector_load(struct stock_collector *stock, struct version_info runtime_version) {
    void *library = segments_are_asked_for() ? NULL : open_beside_runtime(with_regions);
    if (!library && !(library = open_beside_runtime(with_segments)))
        return false;
    void (*exchange_versions)(struct version_info *) = dlsym(library, "GC_VersionInfo");
    *stock = (struct stock_collector){library, runtime_version, dlsym(library, "GC_Initialize")};
    if (!exchange_versions || !stock->initialize) {
        stock_collector_unload(stock);
        return false;
    }
    exchange_versions(&stock->version);
    return true;
}

void stock_collector_unload(struct stock_collector *stock) {
    dlclose(stock->library);
    *stock = (struct stock_collector){0};
}
