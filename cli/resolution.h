/* Settings resolved against this machine as for a new heap, without making one: the kernel would count a
 * heap's pages in the peak memory of every child. Main thread only. */
#ifndef CLI_RESOLUTION_H
#define CLI_RESOLUTION_H

#include "cli/options.h"
#include "instance/blueprint.h"

struct resolution {
    struct settings settings;
    struct machine machine;
    struct memory_status memory;
    struct blueprint blueprint;
};

/* Takes the file, the environment and each --set. After a failure too, the resolution must be released. */
bool resolution_gather(struct resolution *resolution, const struct options *options, harrow_error *error);

/* Applies `assignments` on top at this rank, and fills the blueprint. */
bool resolution_finish(struct resolution *resolution, const struct assignment *assignments, size_t count,
                       enum setting_source source, harrow_error *error);

/* Both of those, as the plug-in would for the program at `path`, which may be NULL. */
bool resolution_for_dotnet(struct resolution *resolution, const struct options *options, const char *path,
                           harrow_error *error);

/* Resolves a copy of what was gathered, with `assignments` on top. The blueprint has no event log's path. */
bool resolution_try(const struct resolution *base, const struct assignment *assignments, size_t count,
                    struct blueprint *blueprint, harrow_error *error);

void resolution_print_notes(const struct resolution *resolution);
void resolution_release(struct resolution *resolution);

#endif
