/* .NET's own collector, as the libraries that lie beside the runtime. A runtime that was told to load the
 * plug-in never turns to the collector built into it, so the plug-in has to hand it one of these instead.
 * Only the thread that starts the runtime enters. */
#ifndef HOSTS_DOTNET_STOCK_COLLECTOR_H
#define HOSTS_DOTNET_STOCK_COLLECTOR_H

#include "hosts/dotnet/abi.h"

struct stock_collector {
    void *library;
    struct version_info version;
    hresult (*initialize)(struct runtime *runtime, void **heap, void **handles,
                          struct debugger_block *debugger);
};

/* Whether the environment asks for it, in spite of the program's runtimeconfig.json. */
bool stock_collector_is_asked_for(void);

/* Loads it and exchanges versions with it. False if the runtime has none beside it. */
bool stock_collector_load(struct stock_collector *stock, struct version_info runtime_version);
void stock_collector_unload(struct stock_collector *stock);

#endif
