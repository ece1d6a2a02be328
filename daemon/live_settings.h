/* The daemon's heap and cache, and the settings that they run under. Any thread may enter, unless a function
 * says otherwise; changes take turns. */
#ifndef DAEMON_LIVE_SETTINGS_H
#define DAEMON_LIVE_SETTINGS_H

#include "config/settings.h"
#include "daemon/cache.h"
#include "daemon/options.h"

#include <json-c/json.h>
#include <pthread.h>

struct live_settings {
    const struct daemon_options *options;
    harrow_heap *heap;
    struct cache *cache;
    pthread_mutex_t lock;      /* guards the requests, and is held throughout a change */
    struct settings unpatched; /* of every source, as read at the start or by the last reload */
    struct settings requests;  /* the same, with the patches since */
};

/* Creates the heap and the cache. After a failure too, they must be stopped. Both are for the main thread. */
bool live_settings_start(struct live_settings *live, const struct daemon_options *options,
                         harrow_error *error);
void live_settings_stop(struct live_settings *live);

/* Each applies all or nothing. A patch is a flat object, in which null undoes the patches of that setting. A
 * reload undoes them all. */
bool live_settings_patch(struct live_settings *live, json_object *patch, harrow_error *error);
bool live_settings_reload(struct live_settings *live, harrow_error *error);

/* Changes nothing, and says how much of the cache the patch would evict. */
bool live_settings_preview(struct live_settings *live, json_object *patch, size_t *evicted_bytes,
                           harrow_error *error);

/* Fits the cache to the heap's limit, which a cgroup may change at any time. */
void live_settings_follow_limit(struct live_settings *live);

/* As `harrow config --json` has them. NULL if there is no memory. */
json_object *live_settings_to_json(struct live_settings *live);

#endif
