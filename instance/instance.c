/* Builds and takes down an instance, and starts its collections. See instance.h. */
#include "instance/instance.h"

#include "server-gc/server.h"
#include "workstation-gc/workstation.h"

#include <errno.h>
#include <string.h>

static bool create_collector(struct instance *instance, const struct host *host) {
    const struct blueprint *blueprint = &instance->blueprint;
    bool is_placed = blueprint->server && blueprint->numa_aware;
    unsigned heap_arenas[MAX_HEAPS];
    for (unsigned i = 0; i < blueprint->heap_count; i++)
        heap_arenas[i] = instance->machine.processors[blueprint->heap_processors[i]].node;
    struct collector_spec spec = {.reservation_bytes = blueprint->reservation_bytes,
                                  .large_object_bytes = blueprint->large_object_bytes,
                                  .heap_count = blueprint->heap_count,
                                  .arena_count = is_placed ? instance->machine.node_count : 1,
                                  .heap_arenas = heap_arenas,
                                  .machine = &instance->machine,
                                  .verify = blueprint->verify,
                                  .tuning = blueprint->tuning,
                                  .host = *host};
    return collector_create(&instance->collector, &spec);
}

static bool attach_backend(struct instance *instance) {
    const struct blueprint *blueprint = &instance->blueprint;
    if (blueprint->server)
        return server_attach(&instance->collector, &instance->machine, blueprint->heap_processors,
                             blueprint->bind_threads);
    return workstation_attach(&instance->collector, blueprint->concurrent);
}

static bool open_event_log(struct instance *instance, harrow_error *error) {
    struct collector *collector = &instance->collector;
    const char *path = instance->blueprint.event_log_path;
    collector->event_log =
        (struct event_log){.backend = collector->backend.name, .heap_count = collector->heap_count};
    return !path || event_log_open(&collector->event_log, path) ||
           config_blame(error, &instance->settings, SETTING_EVENT_LOG, ": cannot write %s: %s", path,
                        strerror(errno));
}

bool instance_create(struct instance *instance, struct settings *settings, const struct host *host,
                     harrow_error *error) {
    memset(instance, 0, sizeof *instance);
    instance->settings = *settings;
    *settings = (struct settings){0};
    if (!machine_discover(&instance->machine))
        return fail_with(error, "cannot read the machine's topology");
    if (host->processor_limit && !instance->machine.is_synthetic)
        instance->machine.quota_processors = host->processor_limit;
    instance->housekeeping.memory = memory_status_read("");
    if (!blueprint_resolve(&instance->blueprint, &instance->settings, &instance->machine,
                           &instance->housekeeping.memory, error))
        return false;
    if (!settings_copy(&instance->in_force, &instance->settings))
        return fail_with(error, "out of memory");
    if (!create_collector(instance, host) || !attach_backend(instance))
        return fail_with(error, "not enough memory or address space to create a heap");
    instance->collector.space.account.failure_period =
        settings_number(&instance->settings, SETTING_STRESS_MEMORY_FAILURES);
    if (!open_event_log(instance, error))
        return false;
    instance->latency_mode = instance->blueprint.tuning.latency_mode;
    housekeeping_start(instance);
    return true;
}

void instance_destroy(struct instance *instance) {
    const struct backend *backend = &instance->collector.backend;
    housekeeping_stop(instance);
    if (backend->destroy)
        backend->destroy(backend->self);
    collector_destroy(&instance->collector);
    machine_release(&instance->machine);
    settings_release(&instance->settings);
    settings_release(&instance->in_force);
}

struct exclusive_call {
    struct collector *collector;
    void (*body)(void *);
    void *argument;
};

static void call_under_lock(void *argument) {
    const struct exclusive_call *call = argument;
    int cancel_state; /* a thread that was cancelled in here would leave the program stopped */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    collector_lock(call->collector);
    call->body(call->argument);
    collector_unlock(call->collector);
    pthread_setcancelstate(cancel_state, &cancel_state);
}

void instance_exclusively(struct instance *instance, void (*body)(void *), void *argument) {
    const struct host *host = &instance->collector.host;
    host->while_blocked(host->self, call_under_lock,
                        &(struct exclusive_call){&instance->collector, body, argument});
}

void instance_forget_threads(struct instance *instance) {
    const struct backend *backend = &instance->collector.backend;
    if (backend->forget_threads)
        backend->forget_threads(backend->self);
    instance->housekeeping.is_running = false;
    instance->collector.lock_waiters = 0;
    instance->is_forked = true;
    /* The cycle holds gen2's trigger off, and only a request to collect starts its marker again. */
    if (instance->collector.old_is_being_collected)
        instance->collector.old_trigger_bytes = 0;
}

/* Not at the fork itself, since most children only go on to exec. Two processes cannot share one log. */
static void resume_after_fork(struct instance *instance) {
    const char *path = instance->blueprint.event_log_path;
    harrow_error error;
    instance->is_forked = false;
    collector_set_budgets(&instance->collector, instance->collector.budgets);
    housekeeping_start(instance);
    event_log_close(&instance->collector.event_log);
    if (path && strstr(path, "%p") && !open_event_log(instance, &error))
        report_warning("%s", error.message);
}

enum outcome instance_collect_locked(struct instance *instance, struct request request) {
    const struct backend *backend = &instance->collector.backend;
    if (instance->is_forked)
        resume_after_fork(instance);
    no_gc_interrupt(instance, request.reason == REASON_INDUCED);
    if (request.generation == GEN2) {
        notices_approach(&instance->notices);
        if (!request.impatient) /* which may be skipped */
            store_relaxed(&instance->pressure.recent_bytes, 0);
        request.compact_large = !request.impatient && exchange_ordered(&instance->compact_large_once, false);
        request.may_be_background &= !request.compact_large;
    }
    return backend->collect(backend->self, request);
}

void instance_collection_done(struct instance *instance, const struct collection_record *record) {
    if (record->generation == GEN2)
        notices_complete(&instance->notices);
    else
        notices_check(&instance->notices, &instance->collector);
}

struct explicit_call {
    struct instance *instance;
    struct request request;
    bool only_if_productive;
};

static void collect_explicitly(void *argument) {
    const struct explicit_call *call = argument;
    const struct collector *collector = &call->instance->collector;
    struct inflow entered = collector_inflow(collector);
    if (!call->only_if_productive ||
        collection_is_productive(&entered, &collector->budgets, call->request.generation))
        instance_collect_locked(call->instance, call->request);
}

void instance_collect(struct instance *instance, struct request request, bool only_if_productive) {
    instance_exclusively(instance, collect_explicitly,
                         &(struct explicit_call){instance, request, only_if_productive});
}
