/* See inspector.h. */
#include "control/inspector.h"

#include "control/histogram.h"
#include "control/intrusion.h"
#include "control/snapshot.h"
#include "core/heap/room.h"
#include "os/files.h"
#include "os/starter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct inspection {
    struct inspector *inspector;
    bool (*run)(struct inspection *);
    harrow_error *error;
    json_object *types;      /* of a histogram */
    int file;                /* for a snapshot, as is the next */
    bool is_short_of_memory; /* so no table of ids is kept for a later one */
    bool has_succeeded;
};

static void observe(void *self, const struct event *event) {
    struct inspector *inspector = self;
    struct inspection *inspection = inspector->waiting;
    if (inspector->identities)
        identities_observe(inspector->identities, event);
    if (!inspection || event->kind != EVENT_PAUSE_ENDED)
        return;
    CHECK(event->plan->kind == PLAN_FULL);
    inspector->waiting = NULL;
    if (inspection->is_short_of_memory) { /* only now can the program not take it */
        free(inspector->instance->snapshot_reserve);
        inspector->instance->snapshot_reserve = NULL;
    }
    const struct heap_guide *guide = inspector->guide;
    if (guide->begin)
        guide->begin();
    inspection->has_succeeded = inspection->run(inspection);
    if (guide->end)
        guide->end();
}

/* Under the collection lock. */
static void collect_and_inspect(void *argument) {
    struct inspection *inspection = argument;
    struct inspector *inspector = inspection->inspector;
    if (!inspector->observer.notify) {
        inspector->observer = (struct observer){.notify = observe, .self = inspector};
        collector_add_observer(inspector->instance->collector, &inspector->observer);
    }
    inspector->waiting = inspection;
    bool has_collected = intrusion_collect(
        inspector->instance, (struct request){GEN2, .reason = REASON_INDUCED}, inspection->error);
    CHECK(has_collected == !inspector->waiting);
    inspector->waiting = NULL;
}

static void inspect_on_request(struct inspection *inspection) {
    if (inspection->inspector->guide->prepare)
        inspection->inspector->guide->prepare();
    instance_exclusively(inspection->inspector->instance, collect_and_inspect, inspection);
}

/* The names are copied in the pause, since a later collection may free a type. */
static bool list_types(struct inspection *inspection) {
    const struct inspector *inspector = inspection->inspector;
    struct histogram histogram;
    if (histogram_take(&histogram, inspector->instance->space, inspector->guide,
                       pressure_total_bytes(&inspector->instance->pressure)))
        inspection->types = histogram_to_json(&histogram, inspector->guide);
    free(histogram.rows);
    return inspection->types || fail_with(inspection->error, "out of memory");
}

json_object *inspector_histogram(struct inspector *inspector, harrow_error *error) {
    struct inspection inspection = {inspector, list_types, .error = error};
    inspect_on_request(&inspection);
    return inspection.types;
}

static bool write_snapshot(struct inspection *inspection) {
    struct inspector *inspector = inspection->inspector;
    if (!inspector->identities)
        inspector->identities = identities_create(inspector->instance->space);
    int failure = inspector->identities ? snapshot_write(inspector->instance->collector, inspector->guide,
                                                         inspector->identities,
                                                         !inspection->is_short_of_memory, inspection->file)
                                        : ENOMEM;
    return !failure || fail_with(inspection->error, "cannot write the snapshot: %s", strerror(failure));
}

bool inspector_snapshot(struct inspector *inspector, int file, harrow_error *error) {
    struct inspection inspection = {inspector, write_snapshot, error, .file = file};
    inspect_on_request(&inspection);
    return inspection.has_succeeded;
}

/* ---- Out of memory ---- */

static bool fill_last_snapshot(void *inspector, int file, harrow_error *error) {
    struct inspection inspection = {inspector, write_snapshot, error, .file = file,
                                    .is_short_of_memory = true};
    collect_and_inspect(&inspection);
    return inspection.has_succeeded;
}

struct shortage {
    struct inspector *inspector;
    enum shortage_kind kind;
};

/* In a no-GC region only a request that no heap could meet fails, and the region's promise comes first. */
static void save_if_first(void *argument) {
    const struct shortage *shortage = argument;
    struct inspector *inspector = shortage->inspector;
    if (inspector->short_process[shortage->kind] == getpid() || inspector->instance->no_gc.is_active)
        return;
    inspector->short_process[shortage->kind] = inspector->short_process[REQUEST_IS_TOO_LARGE] = getpid();
    char path[PATH_MAX];
    harrow_error error;
    if (!instance_snapshot_path(inspector->instance, path))
        report_warning("out of memory, and there is no snapshot: %s", strerror(errno));
    else if (file_write_privately(path, fill_last_snapshot, inspector, &error))
        report_warning("out of memory; to see what fills the heap, run: harrow why %s", path);
    else
        report_warning("out of memory, and there is no snapshot: %s", error.message);
}

static void *lock_and_save(void *shortage) {
    instance_exclusively(((struct shortage *)shortage)->inspector->instance, save_if_first, shortage);
    return NULL;
}

/* The program's thread may be on a fiber, or near the end of its stack. */
static void save_on_own_stack(void *shortage) {
    int cancellation = thread_defer_cancellation(); /* the helper uses this thread's stack */
    thread_id thread;
    if (starter_start(((struct shortage *)shortage)->inspector->instance->starter, &thread, "harrow-snapshot",
                      lock_and_save, shortage))
        thread_join(thread);
    else
        lock_and_save(shortage);
    thread_restore_cancellation(cancellation);
}

void inspector_note_out_of_memory(struct inspector *inspector, size_t bytes) {
    const struct instance *instance = inspector->instance;
    const struct host *host = collector_host(instance->collector);
    if (!settings_text(&instance->settings, SETTING_OUT_OF_MEMORY_SNAPSHOT))
        return;
    bool is_too_large =
        bytes >= instance->space->large_object_bytes && bytes > room_for_largest_object(instance->space);
    host->while_blocked(host->self, save_on_own_stack,
                        &(struct shortage){inspector, is_too_large ? REQUEST_IS_TOO_LARGE : HEAP_IS_FULL});
}

void inspector_release(struct inspector *inspector) {
    identities_destroy(inspector->identities);
}
