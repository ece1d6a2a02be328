/* Stands between the real runtime and the plug-in that the variable PLUGIN names, and makes the runtime look
 * like a later one. */
#include "hosts/dotnet/abi.h"

#include <dlfcn.h>
#include <stdlib.h>

static void *in_plugin(const char *function) {
    return dlsym(dlopen(getenv("PLUGIN"), RTLD_NOW), function);
}

void GC_VersionInfo(struct version_info *version) {
    void (*exchange_versions)(struct version_info *) = in_plugin("GC_VersionInfo");
    exchange_versions(version);
}

hresult GC_Initialize(struct runtime *runtime, void **heap, void **handles, struct debugger_block *debugger) {
    hresult (*initialize)(struct runtime *, void **, void **, struct debugger_block *) =
        in_plugin("GC_Initialize");
    debugger->minor = GC_INTERFACE_MINOR + 1;
    return initialize(runtime, heap, handles, debugger);
}
