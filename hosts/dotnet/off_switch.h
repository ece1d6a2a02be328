/* HARROW_GC=off, by which whoever runs a program takes it back to .NET's collector without a rebuild. It is
 * typed in haste, so letter case, spaces and quotes do not count, and what is not understood is named on
 * standard error. Only the thread that starts the runtime enters. */
#ifndef HOSTS_DOTNET_OFF_SWITCH_H
#define HOSTS_DOTNET_OFF_SWITCH_H

#include <stdbool.h>

#define OFF_SWITCH_VARIABLE "HARROW_GC"

bool harrow_is_switched_off(void);

#endif
