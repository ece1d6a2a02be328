/* Hands settings to the programs that this process starts, through its environment. One thread at a time. */
#ifndef BENCH_SETTINGS_EXPORT_H
#define BENCH_SETTINGS_EXPORT_H

#include "bench/request.h"

#include <harrow/base.h>

/* `config_path` may be NULL. Each replaces whatever variable set the same thing, however that was spelt. */
bool settings_export(const char *config_path, const struct assignment *assignments, size_t count,
                     harrow_error *error);

#endif
