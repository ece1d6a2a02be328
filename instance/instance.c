/* Builds and takes down an instance, and passes on its requests to collect. See instance.h. */
#include "instance/instance.h"

#include "core/collect/locking.h"
#include "core/heap/trim.h"
#include "core/observe/digest.h"
#include "instance/stats.h"
#include "instance/timer_thread.h"
#include "server-gc/server.h"
#include "workstation-gc/workstation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool choose_backend(struct instance *instance, struct backend *backend) {
    const struct fixed_choices *fixed = &instance->fixed;
    if (fixed->server)
        return server_backend(backend, &(struct server_spec){&instance->machine, fixed->nursery_processors,
                                                             fixed->nursery_count, fixed->concurrent,
                                                             fixed->bind_threads, fixed->numa_aware});
    *backend = workstation_backend(fixed->concurrent, instance_usable_processors(instance));
    return true;
}

static bool create_collector(struct instance *instance, const struct blueprint *blueprint,
                             const struct host *host) {
    struct collector_spec spec = {.reservation_bytes = instance->fixed.reservation_bytes,
                                  .limit_bytes = blueprint->hard_limit_bytes,
                                  .large_object_bytes = instance->fixed.large_object_bytes,
                                  .machine = &instance->machine,
                                  .huge_pages = instance->fixed.huge_pages,
                                  .verify = instance->fixed.verify,
                                  .tuning = blueprint->tuning,
                                  .host = *host};
    if (!choose_backend(instance, &spec.backend))
        return false;
    if (!(instance->collector = collector_create(&spec)))
        return false;
    /* Last, since mapping memory and registering for fences are cheaper while the process has one thread. */
    if (!(instance->starter = starter_acquire()))
        return false;
    collector_set_starter(instance->collector, instance->starter);
    instance->space = collector_space(instance->collector);
    /* The system may have granted less address space than was asked for. */
    instance->fixed.reservation_bytes = instance->space->map.bytes;
    settings_record_effective(&instance->settings, SETTING_REGION_RANGE, instance->space->map.bytes);
    instance->zeroed_ahead_bytes = instance->fixed.stress_allocations ? 0 : host->zeroed_ahead_bytes;
    instance->space->account.failure_period =
        settings_number(&instance->settings, SETTING_STRESS_MEMORY_FAILURES);
    return true;
}

static void describe_for_event_log(struct instance *instance) {
    struct event_log *log = &instance->event_log;
    *log = (struct event_log){.backend = collector_backend(instance->collector)->name,
                              .nursery_count = instance->fixed.nursery_count,
                              .processor_count = instance_usable_processors(instance),
                              .is_concurrent = instance->fixed.concurrent,
                              .created_ns = now_ns() - collector_age_ns(instance->collector)};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        size_t length = strlen(log->overridden);
        if ((instance->settings.overridden >> id & 1) &&
            length + strlen(setting_name(id)) + sizeof ",\"\"" <= sizeof log->overridden)
            (void)snprintf(log->overridden + length, sizeof log->overridden - length, "%s\"%s\"",
                           length ? "," : "", setting_name(id));
    }
}

static bool open_event_log(struct instance *instance, harrow_error *error) {
    const char *path = instance->fixed.event_log_path;
    return !path || event_log_open(&instance->event_log, path) ||
           config_blame(error, &instance->settings, SETTING_EVENT_LOG, ": cannot write %s: %s", path,
                        strerror(errno));
}

bool instance_snapshot_path(const struct instance *instance, char path[PATH_MAX]) {
    return file_path_from_pattern(path, instance->first_folder,
                                  settings_text(&instance->settings, SETTING_OUT_OF_MEMORY_SNAPSHOT));
}

/* By the time that the file is written, it would be too late to hear of a wrong folder. And if it is the
 * system that refuses memory, it will refuse the writer's too, so that is set aside now: for names, and for
 * tables of the regions. */
static bool prepare_snapshot(struct instance *instance, harrow_error *error) {
    enum { NAMES_BYTES = 16 << 20, BYTES_PER_REGION = 16 };
    const char *pattern = settings_text(&instance->settings, SETTING_OUT_OF_MEMORY_SNAPSHOT);
    char path[PATH_MAX];
    if (!pattern)
        return true;
    instance->first_folder = getcwd(NULL, 0);
    instance->snapshot_reserve =
        malloc(NAMES_BYTES + instance->space->map.bytes / REGION_BYTES * BYTES_PER_REGION);
    return (instance_snapshot_path(instance, path) && file_can_be_replaced(path)) ||
           config_blame(error, &instance->settings, SETTING_OUT_OF_MEMORY_SNAPSHOT, ": cannot write %s: %s",
                        pattern, strerror(errno));
}

/* Keeps the instance's parts in step with the collections. */
static void follow_collections(void *self, const struct event *event) {
    struct instance *instance = self;
    bool is_of_gen2 = event->record->generation == GEN2;
    pressure_observe(instance, event);
    if (event->kind == EVENT_PAUSE_BEGAN && is_of_gen2) {
        notices_approach(&instance->notices);
    } else if (event->kind == EVENT_COLLECTION_PUBLISHED && is_of_gen2) {
        notices_complete(&instance->notices);
        thrashing_note_collection(instance, event->record);
    } else if (event->kind == EVENT_PAUSE_ENDED) {
        backlog_note_pause(instance, event->record);
    } else if (event->kind == EVENT_COLLECTION_PUBLISHED) {
        notices_check(&instance->notices, instance->collector);
    }
}

static void add_observers(struct instance *instance, struct observer *hosts) {
    instance->counting = (struct observer){.notify = counters_observe, .self = &instance->counters};
    instance->logging = (struct observer){.notify = event_log_observe, .self = &instance->event_log};
    instance->remembering = (struct observer){.notify = recent_observe, .self = &instance->recent};
    instance->digesting = (struct observer){.notify = digest_observe};
    instance->following = (struct observer){.notify = follow_collections, .self = instance};
    collector_add_observer(instance->collector, &instance->counting);
    collector_add_observer(instance->collector, &instance->logging);
    collector_add_observer(instance->collector, &instance->remembering);
    collector_add_observer(instance->collector, &instance->following);
    collector_add_observer(instance->collector, hosts);
    if (IS_SIMULATED)
        collector_add_observer(instance->collector, &instance->digesting);
}

bool instance_create(struct instance *instance, struct settings *settings, const struct host *host,
                     struct observer *observer, harrow_error *error) {
    memset(instance, 0, sizeof *instance);
    instance->created_ns = calendar_ns();
    instance->settings = *settings;
    *settings = (struct settings){0};
    bool may_be_server = settings_number(&instance->settings, SETTING_SERVER);
    if (!machine_discover(&instance->machine, may_be_server ? MACHINE_WHOLE : MACHINE_OUTLINE))
        return fail_with(error, "cannot read the machine's topology");
    if (host->processor_limit && !instance->machine.is_synthetic)
        instance->machine.quota_processors = host->processor_limit;
    instance->housekeeping.memory = memory_status_read("");
    struct blueprint blueprint;
    if (!blueprint_resolve(&blueprint, &instance->settings, &instance->machine,
                           &instance->housekeeping.memory, error))
        return false;
    instance->fixed = blueprint.fixed;
    instance->limit_setting = blueprint.limit_setting;
    if (!create_collector(instance, &blueprint, host))
        return fail_with(error, "not enough memory or address space to create a heap");
    if (!settings_copy(&instance->in_force, &instance->settings) ||
        (settings_number(&instance->settings, SETTING_CONTROL) &&
         !recent_start(&instance->recent, instance->fixed.nursery_count)))
        return fail_with(error, "out of memory");
    describe_for_event_log(instance);
    if (!prepare_snapshot(instance, error) || !open_event_log(instance, error))
        return false;
    add_observers(instance, observer);
    housekeeping_follow_neighbours(instance, &instance->housekeeping.memory);
    timer_thread_join(instance);
    /* Otherwise it starts when the heap collects, grows or is asked about memory. But a lease may come at any
     * time, and the garbage of many small heaps adds up. */
    if (settings_number(&instance->settings, SETTING_CONTROL) || timer_client_count() > 1)
        timer_thread_start(instance);
    return true;
}

void instance_destroy(struct instance *instance) {
    timer_thread_stop(instance);
    collector_destroy(instance->collector);
    event_log_close(&instance->event_log);
    starter_release(instance->starter);
    recent_release(&instance->recent);
    machine_release(&instance->machine);
    settings_release(&instance->settings);
    settings_release(&instance->in_force);
    free(instance->first_folder);
    free(instance->snapshot_reserve);
}

void instance_note_size(struct instance *instance) {
    bool has_grown = !space_is_small(instance->space);
    if (load_relaxed(&instance->has_grown) == has_grown)
        return;
    store_relaxed(&instance->has_grown, has_grown);
    if (!has_grown)
        return;
    const struct host *host = collector_host(instance->collector);
    if (host->has_grown)
        host->has_grown(host->self);
    timer_thread_start(instance);
}

/* Gen2's budget is looked at when gen0's is spent, so both pay. */
bool instance_charge(struct instance *instance, size_t bytes) {
    struct space *space = instance->space;
    if (!outside_charge(space, bytes, true))
        return false;
    add_relaxed(&space->gen0.charged_bytes, bytes);
    totals_charge(&space->totals, GEN2, bytes);
    return true;
}

/* A thread tends to destroy the handles that it made, wherever it runs by then. So it keeps to its shard, and
 * takes that of its processor only when it finds another thread in its own. */
struct handle *instance_create_handle(struct instance *instance, enum handle_kind kind,
                                      struct object *object) {
    static THREAD_LOCAL unsigned last_shard; /* from 1; any number will do for any table */
    struct handle_table *table = collector_handles(instance->collector);
    if (!own(last_shard) || handle_shard_is_busy(table, own(last_shard) - 1))
        own(last_shard) = backend_handle_shard(collector_backend(instance->collector)) + 1;
    return handle_create(table, own(last_shard) - 1, kind, object);
}

/* ---- Forking ---- */

void instance_each_minor_lock(struct instance *instance, void (*operation)(struct lock *)) {
    collector_each_minor_lock(instance->collector, operation);
    operation(&instance->counters.lock);
    operation(&instance->recent.lock);
    operation(&instance->in_force_lock);
}

/* Two processes cannot share one log. */
void instance_forget_threads(struct instance *instance) {
    collector_forget_threads(instance->collector);
    event_log_forget(&instance->event_log);
    instance->budget_renewed = (struct gate){0};
    timer_thread_rejoin(instance);
    instance->is_forked = true;
}

/* Not at the fork itself, since most children only go on to exec. */
void instance_resume_after_fork(void *argument) {
    struct instance *instance = argument;
    const char *path = instance->fixed.event_log_path;
    harrow_error error;
    if (!load_relaxed(&instance->is_forked))
        return;
    store_relaxed(&instance->is_forked, false);
    timer_thread_start(instance);
    if (path && strstr(path, "%p") && !open_event_log(instance, &error))
        report_warning("%s", error.message);
}

/* ---- Collecting ---- */

enum outcome instance_collect_locked(struct instance *instance, struct request request) {
    instance_resume_after_fork(instance);
    timer_thread_start(instance);
    pressure_charge_survivors(instance);
    struct plan plan = collector_plan(instance->collector, &request);
    /* What is overdue comes first, so that the last collection is the one that was asked for. */
    if (plan.finds_overdue) {
        instance_collect_locked(
            instance, (struct request){GEN0, REASON_GEN0_BUDGET, .may_be_background = true,
                                       .precedes_induced = true, .may_give_up = request.may_give_up});
        request.only_if_productive = false; /* it was, until gen0 was emptied just now */
        plan = collector_plan(instance->collector, &request);
    }
    if (plan.kind != PLAN_NOTHING)
        no_gc_interrupt(instance, plan.request.reason == REASON_INDUCED);
    return collector_run(instance->collector, &plan);
}

struct collect_call {
    struct instance *instance;
    struct request request;
};

static void collect(void *argument) {
    const struct collect_call *call = argument;
    instance_collect_locked(call->instance, call->request);
}

void instance_collect(struct instance *instance, struct request request) {
    instance_exclusively(instance, collect, &(struct collect_call){instance, request});
}
