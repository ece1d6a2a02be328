/* See live_settings.h. */
#include "daemon/live_settings.h"

#include "config/report.h"
#include "control/answers.h"
#include "control/patch.h"
#include "daemon/log.h"
#include "hosts/native/config.h"
#include "hosts/native/instance.h"
#include "os/arithmetic.h"
#include "os/messages.h"

/* The rest is the collector's room to work in, and the workloads'. */
enum { CACHE_PERCENT_OF_LIMIT = 40, OBJECT_PERCENT_OF_LIMIT = 60 };

static const char patch_origin[] = "PATCH";

static size_t cap_under(const struct live_settings *live, size_t limit_bytes) {
    return smaller(live->options->cache_bytes,
                   limit_bytes ? limit_bytes / 100 * CACHE_PERCENT_OF_LIMIT : SIZE_MAX);
}

static void fit_cache(struct live_settings *live, size_t limit_bytes) {
    cache_set_cap(live->cache, cap_under(live, limit_bytes));
}

static void fit_cache_to_heap(struct live_settings *live) {
    harrow_stats stats = {.size = sizeof stats};
    harrow_get_stats(live->heap, &stats);
    fit_cache(live, stats.limit_bytes);
}

/* Clients decide how much is allocated. With no limit at all, the kernel would end the daemon before the heap
 * refused anything. */
static bool copy_with_limit(struct settings *copy, const struct settings *requests, harrow_error *error) {
    if (!settings_copy(copy, requests))
        return fail_with(error, "out of memory");
    settings_unset(copy, SETTING_CONTROL); /* its routes steer it, and would undo what came by a socket */
    return settings_was_requested(copy, SETTING_HEAP_HARD_LIMIT) ||
           settings_was_requested(copy, SETTING_HEAP_HARD_LIMIT_PERCENT) ||
           settings_set(copy, "HeapHardLimitPercent", "75", SOURCE_PROGRAM_DEFAULT, "program default", error);
}

/* Fills both alike. The caller releases them, after a failure too. */
static bool read_sources(const struct live_settings *live, struct settings *unpatched,
                         struct settings *requests, harrow_error *error) {
    *unpatched = *requests = (struct settings){0};
    harrow_config *config = daemon_options_config(live->options, error);
    bool is_read = config && native_config_gather(config, unpatched, error);
    harrow_config_free(config);
    return is_read && (settings_copy(requests, unpatched) || fail_with(error, "out of memory"));
}

bool live_settings_start(struct live_settings *live, const struct daemon_options *options,
                         harrow_error *error) {
    *live = (struct live_settings){.options = options, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!read_sources(live, &live->unpatched, &live->requests, error))
        return false;
    struct settings settings;
    harrow_error cause;
    harrow_config *config =
        copy_with_limit(&settings, &live->requests, &cause) ? native_config_of(&settings) : NULL;
    settings_release(&settings);
    if (!config)
        return fail_with(error, "out of memory");
    live->heap = harrow_create(config, error);
    harrow_config_free(config);
    if (!live->heap)
        return false;
    for (size_t i = 0; harrow_config_note(live->heap, i); i++)
        log_line("note: %s", harrow_config_note(live->heap, i));
    if (!(live->cache = cache_create(live->heap)))
        return fail_with(error, "out of memory");
    fit_cache_to_heap(live);
    return true;
}

void live_settings_stop(struct live_settings *live) {
    harrow_destroy(live->heap);
    cache_destroy(live->cache);
    settings_release(&live->unpatched);
    settings_release(&live->requests);
}

/* ---- Under the lock ---- */

/* What the heap would make of the requests. The caller releases the preview, after a failure too. */
static bool take_preview(struct settings *preview, const struct live_settings *live,
                         const struct settings *requests, harrow_error *error) {
    return copy_with_limit(preview, requests, error) &&
           control_preview(native_instance_of(live->heap), preview, error);
}

static size_t evicted_bytes_under(const struct live_settings *live, const struct settings *preview) {
    return excess(cache_read_stats(live->cache).bytes,
                  cap_under(live, settings_effective(preview, SETTING_HEAP_HARD_LIMIT)));
}

/* Evicted keys cannot be brought back, so a limit that they would not make way for is refused beforehand. */
static bool would_fit_after_evicting(struct live_settings *live, const struct settings *preview,
                                     harrow_error *error) {
    size_t limit_bytes = settings_effective(preview, SETTING_HEAP_HARD_LIMIT);
    if (!evicted_bytes_under(live, preview))
        return true;
    json_object *outcome = control_collect(native_instance_of(live->heap),
                                           (struct request){GEN2, .reason = REASON_NO_MEMORY}, error);
    if (!outcome)
        return false;
    size_t kept_bytes = excess(json_object_get_uint64(json_object_object_get(outcome, "after_bytes")),
                               evicted_bytes_under(live, preview));
    json_object_put(outcome);
    return kept_bytes <= limit_bytes / 100 * OBJECT_PERCENT_OF_LIMIT ||
           fail_with(error,
                     "a limit of %zu bytes (HeapHardLimit) leaves no room for the %zu that the heap needs "
                     "now; no key was evicted",
                     limit_bytes, kept_bytes);
}

/* The cache makes way for a lower limit, but only once the settings are known to be valid. */
static bool apply(struct live_settings *live, const struct settings *requests, harrow_error *error) {
    struct settings preview;
    bool is_applied =
        take_preview(&preview, live, requests, error) && would_fit_after_evicting(live, &preview, error);
    if (is_applied) {
        fit_cache(live, settings_effective(&preview, SETTING_HEAP_HARD_LIMIT));
        is_applied = control_apply(native_instance_of(live->heap), &preview, error);
        fit_cache_to_heap(live);
    }
    settings_release(&preview);
    return is_applied;
}

/* Takes over `requests`, and puts them in force if `is_complete`. */
static bool adopt(struct live_settings *live, struct settings *requests, bool is_complete,
                  harrow_error *error) {
    if (!is_complete || !apply(live, requests, error)) {
        settings_release(requests);
        return false;
    }
    settings_release(&live->requests);
    live->requests = *requests;
    return true;
}

/* ---- Changes ---- */

static bool copy_and_patch(struct settings *requests, const struct live_settings *live, json_object *patch,
                           harrow_error *error) {
    return (settings_copy(requests, &live->requests) || fail_with(error, "out of memory")) &&
           control_patch_requests(requests, &live->unpatched, patch, patch_origin, error);
}

bool live_settings_preview(struct live_settings *live, json_object *patch, size_t *evicted_bytes,
                           harrow_error *error) {
    struct settings requests, preview = {0};
    pthread_mutex_lock(&live->lock);
    bool is_valid =
        copy_and_patch(&requests, live, patch, error) && take_preview(&preview, live, &requests, error);
    pthread_mutex_unlock(&live->lock);
    *evicted_bytes = evicted_bytes_under(live, &preview);
    settings_release(&requests);
    settings_release(&preview);
    return is_valid;
}

bool live_settings_patch(struct live_settings *live, json_object *patch, harrow_error *error) {
    pthread_mutex_lock(&live->lock);
    struct settings requests;
    bool is_complete = copy_and_patch(&requests, live, patch, error);
    bool is_applied = adopt(live, &requests, is_complete, error);
    pthread_mutex_unlock(&live->lock);
    return is_applied;
}

bool live_settings_reload(struct live_settings *live, harrow_error *error) {
    struct settings unpatched, requests;
    bool is_complete = read_sources(live, &unpatched, &requests, error);
    pthread_mutex_lock(&live->lock);
    bool is_applied = adopt(live, &requests, is_complete, error);
    settings_release(is_applied ? &live->unpatched : &unpatched);
    if (is_applied)
        live->unpatched = unpatched;
    pthread_mutex_unlock(&live->lock);
    return is_applied;
}

void live_settings_follow_limit(struct live_settings *live) {
    pthread_mutex_lock(&live->lock);
    fit_cache_to_heap(live);
    pthread_mutex_unlock(&live->lock);
}

json_object *live_settings_to_json(struct live_settings *live) {
    struct settings preview;
    harrow_error error;
    pthread_mutex_lock(&live->lock);
    bool is_valid = take_preview(&preview, live, &live->requests, &error);
    pthread_mutex_unlock(&live->lock);
    json_object *result = is_valid ? config_to_json(&preview) : NULL;
    settings_release(&preview);
    return result;
}
