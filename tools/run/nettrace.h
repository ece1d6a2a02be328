/* Has .NET's runtime write a trace of its collections, and reads that. The runtime itself times the
 * suspensions, so they mean the same whichever collector runs. No state; any thread. */
#ifndef TOOLS_RUN_NETTRACE_H
#define TOOLS_RUN_NETTRACE_H

#include "core/observe/counters.h"
#include "tools/run/environment.h"

#include <harrow/base.h>

/* The runtime writes what it has gathered ten times a second, and need not do so when it is told to end. */
#define NETTRACE_DELAY_S 0.3

/* "{pid}" in `path` stands for the id of each process. */
void nettrace_request(struct environment *environment, const char *path);

/* Adds the collections and the pauses that began between two readings of now_ns. A pause runs from the
 * request to suspend the threads until their restart begins. The trace may be cut off. */
bool nettrace_count(const char *path, uint64_t from_ns, uint64_t until_ns, struct counters *counters,
                    harrow_error *error);

#endif
