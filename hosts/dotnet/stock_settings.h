/* Sizes with units, for .NET's collector when it runs in Harrow's place.
 *
 * A runtimeconfig.json that was written for Harrow may give a limit of "200MB". The runtime reads that as 200
 * bytes, with which its collector does not start. Any thread may ask the result for a setting. */
#ifndef HOSTS_DOTNET_STOCK_SETTINGS_H
#define HOSTS_DOTNET_STOCK_SETTINGS_H

#include "hosts/dotnet/abi.h"

/* The same runtime, but for how it reads those. It must be of a known version, since its methods are copied.
 * Once, on the thread that starts it. */
struct runtime *runtime_reading_units(struct runtime *runtime);

#endif
