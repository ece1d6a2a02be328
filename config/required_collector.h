/* A variable by which `harrow` tells every .NET plug-in under it which collector must run, whatever the
 * program's own files name. With no value, Harrow runs where it can and .NET's collector elsewhere.
 * People use HARROW_GC instead: see hosts/dotnet/off_switch.h. */
#ifndef CONFIG_REQUIRED_COLLECTOR_H
#define CONFIG_REQUIRED_COLLECTOR_H

#define REQUIRED_COLLECTOR_VARIABLE "DOTNET_HarrowRequiredCollector"
#define REQUIRE_HARROW "harrow"
#define REQUIRE_STOCK "stock"

#endif
