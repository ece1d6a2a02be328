/* Builds the collector, takes it down, and answers questions about it. See collector.h. */
#include "core/collect/cycle_pauses.h"
#include "core/collect/cycle_turns.h"
#include "core/collect/locking.h"
#include "core/collect/memory.h"
#include "core/collect/pause.h"
#include "core/heap/large.h"
#include "core/heap/pool.h"
#include "core/refs/releases.h"
#include "core/trace/copy_buffers.h"

#include <stdlib.h>
#include <string.h>

/* ---- Creating and destroying ---- */

static struct places places_for(const struct collector *collector, unsigned count) {
    const struct backend *backend = &collector->backend;
    return (struct places){count, collector->space.arena_count > 1 ? backend->place_arenas : NULL,
                           backend->place_count, collector->space.arena_count,
                           collector->space.nearest_arenas};
}

static bool create_space(struct collector *collector, const struct collector_spec *spec) {
    struct space *space = &collector->space;
    if (!space_create(space, spec->reservation_bytes, spec->backend.arena_count, spec->machine,
                      spec->limit_bytes, spec->huge_pages))
        return false;
    space_set_format(space, &spec->host.format);
    space->large_object_bytes = spec->large_object_bytes;
    space->type_owners = (struct type_owners){spec->host.type_owner, spec->host.self};
    space->fills_free = spec->verify;
    space->poisons |= spec->verify;
    collector->pause.condemned = region_list_named(space, LIST_CONDEMNED);
    collector->pause.card_granules = region_list_named(space, LIST_CARD_GRANULES);
    collector->pause.card_regions = region_list_named(space, LIST_CARD_REGIONS);
    return nurseries_create(space, places_for(collector, spec->backend.nursery_count)) &&
           handle_table_create(&collector->handles, space, spec->backend.handle_shard_count);
}

static bool create_traces(struct collector *collector) {
    const struct backend *backend = &collector->backend;
    struct trace_scope scope = {&collector->space, &collector->host, &collector->handles,
                                &collector->finalization, &collector->team};
    struct places workers = places_for(collector, backend->worker_count);
    return memory_charge_traces(collector) && team_create(&collector->team, backend, workers) &&
           trace_create(&collector->trace, scope, TRACE_IN_PAUSE, workers, collector->work_capacity) &&
           copy_buffers_create(&collector->trace) &&
           cycle_create(&collector->cycle, scope, places_for(collector, cycle_tracer_count(backend)),
                        collector->work_capacity) &&
           markers_create(&collector->markers, backend, background_take_turn, collector);
}

struct collector *collector_create(const struct collector_spec *spec) {
    struct collector *collector = aligned_alloc(_Alignof(struct collector), sizeof *collector);
    if (!collector) {
        if (spec->backend.destroy)
            spec->backend.destroy(spec->backend.self);
        return NULL;
    }
    memset(collector, 0, offsetof(struct collector, utilisation.stalls));
    collector->host = spec->host;
    collector->backend = spec->backend;
    collector->verify = spec->verify;
    collector->lock.rank = RANK_COLLECTION;
    collector->created_ns = collector->old_timing.ended_ns = now_ns();
    if (!create_space(collector, spec) || !create_traces(collector)) {
        collector_destroy(collector);
        return NULL;
    }
    pool_fit_small_limit(&collector->space, collector->space.nurseries[0].arena_index);
    budgeting_init(&collector->budgeting, &collector->space, &spec->tuning);
    return collector;
}

/* With the program and the markers gone, the collector is as good as paused. */
static void end_last_cycle(struct collector *collector) {
    collector_lock(collector);
    collector_park_markers(collector);
    collector->space.is_paused = true;
    team_form(&collector->team, 1);
    bool has_record = cut_cycle_short(collector);
    team_dismiss(&collector->team);
    collector->space.is_paused = false;
    if (has_record)
        record_publish(collector, &collector->cycle_account.record);
    collector_unlock(collector);
}

void collector_destroy(struct collector *collector) {
    if (!collector)
        return;
    markers_destroy(&collector->markers);
    if (space_cycle_state(&collector->space) != CYCLE_IDLE)
        end_last_cycle(collector);
    if (handles_were_created(&collector->handles, HANDLES_OF(HANDLE_OWNER))) {
        releases_settle(&collector->handles, &collector->host, SETS_OF(SET_IN_USE), WHOLE_TABLE, NULL, NULL);
        releases_run_all(&collector->handles);
    }
    cycle_destroy(&collector->cycle);
    trace_destroy(&collector->trace);
    team_destroy(&collector->team);
    if (collector->backend.destroy)
        collector->backend.destroy(collector->backend.self);
    handle_table_destroy(&collector->handles);
    large_destroy(&collector->space);
    space_destroy(&collector->space);
    free(collector);
}

void collector_set_starter(struct collector *collector, struct starter *starter) {
    collector->backend.starter = starter;
}

void collector_add_observer(struct collector *collector, struct observer *observer) {
    observers_add(&collector->observers, observer);
}

/* ---- Its parts ---- */

struct space *collector_space(struct collector *collector) {
    return &collector->space;
}

struct handle_table *collector_handles(struct collector *collector) {
    return &collector->handles;
}

struct finalization *collector_finalization(struct collector *collector) {
    return &collector->finalization;
}

const struct host *collector_host(const struct collector *collector) {
    return &collector->host;
}

const struct backend *collector_backend(const struct collector *collector) {
    return &collector->backend;
}

uint64_t collector_age_ns(const struct collector *collector) {
    return now_ns() - collector->created_ns;
}

struct old_timing collector_old_timing(const struct collector *collector) {
    require_locked(&collector->lock);
    return collector->old_timing;
}

static const struct trace *open_trace(const struct collector *collector) {
    return collector->cycle.marking.is_open ? &collector->cycle.marking : &collector->trace;
}

enum generation collector_traced_generation(const struct collector *collector) {
    return open_trace(collector)->generation;
}

bool collector_has_reached(const struct collector *collector, struct object *object) {
    const struct trace *trace = open_trace(collector);
    return !trace->is_open || !object || trace->method->survivor(trace, object);
}

unsigned collector_thread_count(const struct collector *collector) {
    require_locked(&collector->lock);
    return collector->pause.thread_count;
}
