/* Builds the collector, takes it down, and answers questions about it. See collector.h. */
#include "core/collect/cycle_pauses.h"
#include "core/collect/cycle_turns.h"
#include "core/collect/driver.h"
#include "core/collect/memory.h"
#include "core/heap/large.h"
#include "core/trace/copy_buffers.h"
#include "os/pages.h"

#include <stdlib.h>

/* ---- Creating and destroying ---- */

static struct places places_for(const struct collector *collector, unsigned count) {
    const struct backend *backend = &collector->backend;
    return (struct places){count, collector->space.arena_count > 1 ? backend->place_arenas : NULL,
                           backend->place_count};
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
    return nurseries_create(space, places_for(collector, spec->backend.nursery_count)) &&
           handle_table_create(&collector->handles, space, spec->backend.handle_shard_count) &&
           region_list_create(&collector->pause.condemned, space) &&
           region_list_create(&collector->pause.card_granules, space) &&
           region_list_create(&collector->pause.card_regions, space);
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
    struct collector *collector = allocate_unshared(1, sizeof *collector);
    if (!collector) {
        if (spec->backend.destroy)
            spec->backend.destroy(spec->backend.self);
        return NULL;
    }
    collector->host = spec->host;
    collector->backend = spec->backend;
    collector->verify = spec->verify;
    collector->lock.rank = RANK_COLLECTION;
    collector->created_ns = collector->old_timing.ended_ns = now_ns();
    if (!create_space(collector, spec) || !create_traces(collector)) {
        collector_destroy(collector);
        return NULL;
    }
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
        driver_publish(collector, &collector->cycle_account.record);
    collector_unlock(collector);
}

void collector_destroy(struct collector *collector) {
    if (!collector)
        return;
    markers_destroy(&collector->markers);
    if (space_cycle_state(&collector->space) != CYCLE_IDLE)
        end_last_cycle(collector);
    cycle_destroy(&collector->cycle);
    trace_destroy(&collector->trace);
    team_destroy(&collector->team);
    if (collector->backend.destroy)
        collector->backend.destroy(collector->backend.self);
    region_list_destroy(&collector->pause.condemned, &collector->space);
    region_list_destroy(&collector->pause.card_granules, &collector->space);
    region_list_destroy(&collector->pause.card_regions, &collector->space);
    handle_table_destroy(&collector->handles);
    large_destroy(&collector->space);
    space_destroy(&collector->space);
    free(collector);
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

void collector_note_stall(struct collector *collector, uint64_t stall_ns) {
    raise_to(&collector->stall_max_ns, stall_ns);
    raise_to(&collector->recent_stall_ns, stall_ns);
    uint64_t now = now_ns();
    utilisation_add(&collector->utilisation, now - stall_ns, now);
}

uint64_t collector_begin_hold(struct collector *collector) {
    uint64_t now = now_ns();
    if (!load_relaxed(&collector->held_count))
        store_relaxed(&collector->held_since_ns, now);
    add_ordered(&collector->held_count, 1);
    return now;
}

void collector_end_hold(struct collector *collector, uint64_t since_ns) {
    subtract_ordered(&collector->held_count, 1);
    collector_note_stall(collector, now_ns() - since_ns);
}

double collector_least_utilisation(const struct collector *collector, unsigned window) {
    return utilisation_of(window, (double)load_relaxed(&collector->utilisation.most_held_ns[window]));
}

uint64_t collector_paused_ns(const struct collector *collector) {
    return load_relaxed(&collector->paused_ns);
}

uint64_t collector_stall_max_ns(const struct collector *collector) {
    return load_relaxed(&collector->stall_max_ns);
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

/* ---- Steering ---- */

struct tuning collector_tuning(struct collector *collector) {
    return budgeting_tuning(&collector->budgeting);
}

struct budgets collector_budgets(struct collector *collector) {
    return budgeting_get(&collector->budgeting);
}

size_t collector_old_trigger_bytes(const struct collector *collector) {
    return load_relaxed(&collector->budgeting.old_trigger_bytes);
}

size_t collector_direct_limit_bytes(const struct collector *collector) {
    return smaller(collector_old_trigger_bytes(collector),
                   load_relaxed(&collector->budgeting.direct_limit_bytes));
}

uint64_t collector_epoch(const struct collector *collector) {
    return load_acquire(&collector->budgeting.epoch);
}

bool collector_set_latency_mode(struct collector *collector, enum latency_mode mode) {
    return budgeting_set_latency_mode(&collector->budgeting, mode);
}

void collector_want_large_compaction(struct collector *collector, bool is_wanted) {
    store_relaxed(&collector->wants_large_compaction, is_wanted);
}

bool collector_wants_large_compaction(const struct collector *collector) {
    return load_relaxed(&collector->wants_large_compaction);
}

void collector_retune(struct collector *collector, const struct tuning *tuning, size_t limit_bytes) {
    memory_change_limit(collector, limit_bytes);
    budgeting_retune(&collector->budgeting, tuning);
}

void collector_shrink_budgets(struct collector *collector) {
    require_locked(&collector->lock);
    struct budgets budgets = collector_budgets(collector);
    budgets.priced_bytes[GEN0] = budgets.priced_bytes[GEN1] = 0;
    budgeting_settle(&collector->budgeting, budgets);
}

void collector_suspend_budgets(struct collector *collector, bool is_suspended) {
    require_locked(&collector->lock);
    budgeting_suspend(&collector->budgeting, is_suspended);
}

unsigned collector_thread_count(const struct collector *collector) {
    require_locked(&collector->lock);
    return collector->pause.thread_count;
}

/* ---- The collection lock ---- */

void collector_lock(struct collector *collector) {
    lock_acquire(&collector->lock);
}

void collector_unlock(struct collector *collector) {
    lock_release(&collector->lock);
}

struct exclusive_call {
    struct collector *collector;
    void (*body)(void *);
    void *argument;
};

static void wait_for_lock(struct collector *collector) {
    bool is_held = lock_is_taken(&collector->lock) && collector->host.is_program_thread(collector->host.self);
    uint64_t since_ns = is_held ? collector_begin_hold(collector) : 0;
    collector_lock(collector);
    if (is_held)
        collector_end_hold(collector, since_ns);
}

static void call_under_lock(void *argument) {
    const struct exclusive_call *call = argument;
    /* A thread that was cancelled in here would leave the program stopped. */
    int cancellation = thread_defer_cancellation();
    wait_for_lock(call->collector);
    call->body(call->argument);
    collector_unlock(call->collector);
    thread_restore_cancellation(cancellation);
}

void collector_exclusively(struct collector *collector, void (*body)(void *), void *argument) {
    collector->host.while_blocked(collector->host.self, call_under_lock,
                                  &(struct exclusive_call){collector, body, argument});
}

/* ---- Forking ---- */

void collector_each_minor_lock(struct collector *collector, void (*operation)(struct lock *)) {
    require_paused(&collector->space);
    for (unsigned i = 0; i < collector->handles.shard_count; i++)
        operation(&collector->handles.shards[i].lock);
    for_each_arena(arena, &collector->space) operation(&arena->lock);
    operation(&collector->budgeting.lock);
    operation(&collector->utilisation.lock);
}

void collector_forget_threads(struct collector *collector) {
    gang_forget_threads(&collector->team.gang);
    markers_forget_threads(&collector->markers);
    collector->held_count = 0;
    /* A marker may have been turning back from the closed gate. */
    collector->cycle.gate.inside = 0;
}
