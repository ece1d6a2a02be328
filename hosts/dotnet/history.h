/* The collections as .NET counts them, which is not as the core does. A collection gets its index and counts
 * from its start. A cycle is one collection, even if a full one cuts it short, and its later pauses are none,
 * except for the steps that compact.
 *
 * The holder of the collection lock writes. Any thread may read, and none waits for a collection. */
#ifndef HOSTS_DOTNET_HISTORY_H
#define HOSTS_DOTNET_HISTORY_H

#include "hosts/dotnet/plugin.h"

struct past_collection {
    struct collection_record record; /* with the index that .NET gives it; 0 if there has been none */
    size_t memory_used_bytes;
    uint32_t pause_basis_points; /* of the process's life until then */
};

/* The plug-in's observer. It also tells traces and profilers. */
void history_observe(void *unused, const struct event *event);

struct past_collection history_latest(enum record_kind kind);

/* A collection also counts for the younger generations. */
uint64_t history_count(enum generation generation);
uint64_t history_background_count(void);

/* The latest pause, as a share of the time since the end of the one before. */
unsigned history_recent_pause_percent(void);

#endif
