/* Reads requests from a file or from the environment, and adds them at that source's rank.
 * A call that fails changes nothing. No state; any thread. */
#ifndef CONFIG_SOURCES_H
#define CONFIG_SOURCES_H

#include "config/settings.h"

enum { CONFIG_MAX_FILE_BYTES = 1 << 20, CONFIG_MAX_DEPTH = 32 };

/* The name's ending chooses the format: .json, or .config or .xml. */
bool config_read_file(struct settings *settings, const char *path, harrow_error *error);

/* `variables` has the form of environ. An empty variable counts as unset. */
bool config_read_environment(struct settings *settings, char *const *variables, harrow_error *error);
/* The path in HARROW_CONFIG, or NULL. */
const char *config_file_in_environment(char *const *variables);

/* ---- For the .NET host. What is bad becomes a note, and the rest still counts. ---- */

/* NULL if it cannot be read. The caller owns the result. */
struct json_object *config_load_json(const char *path, harrow_error *error);
void config_read_file_leniently(struct settings *settings, const char *path);
void config_read_environment_leniently(struct settings *settings, char *const *variables);
/* DOTNET_GC<Name>, and under it COMPlus_GC<Name>. Numbers are hexadecimal. */
void config_read_dotnet_environment(struct settings *settings, char *const *variables);

/* A property as the runtime has it, or NULL. The caller frees it. */
typedef char *dotnet_property(const char *key);

/* Every source, in order. The path may be NULL. So may `find`, and the properties are then the file's. */
void config_read_for_dotnet(struct settings *settings, const char *runtimeconfig_path, dotnet_property *find,
                            char *const *variables);

/* 1 under `harrow dotnet`, where Control is on unless any source says otherwise. */
#define LAUNCHER_VARIABLE "LAUNCHED_BY_HARROW"

#endif
