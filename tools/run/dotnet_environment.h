/* The variables by which .NET's runtime is told which collector to use, and in which mode. No state; any
 * thread. */
#ifndef TOOLS_RUN_DOTNET_ENVIRONMENT_H
#define TOOLS_RUN_DOTNET_ENVIRONMENT_H

#include "tools/run/environment.h"

void dotnet_ask_for_stock(struct environment *environment);

/* From Harrow's settings in that environment. */
void dotnet_tell_the_mode(struct environment *environment, bool is_stock);

#endif
