/* See history.h. */
#include "hosts/dotnet/history.h"

#include "core/collect/stalls.h"
#include "hosts/dotnet/dump.h"
#include "hosts/dotnet/events.h"
#include "hosts/dotnet/profiler.h"

static struct lock latest_lock;
static struct past_collection latest[RECORD_KIND_COUNT];

/* Atomic. */
static uint64_t counts[GENERATION_COUNT], background_count;
static unsigned recent_pause_percent;

/* The collections whose start was announced, and not yet their end. An index of 0 means none. */
static struct announcement blocking, background;
static uint64_t cycle_index; /* of the latest cycle */
static uint64_t resumed_ns;  /* after the latest pause */

static struct announcement announce(enum generation generation, const struct plan *plan,
                                    enum announced_type type) {
    for (enum generation counted = GEN0; counted <= generation; counted++)
        add_relaxed(&counts[counted], 1);
    struct announcement announcement = {load_relaxed(&counts[GEN0]), generation, events_reason_of(plan),
                                        type};
    events_note_start(&announcement);
    return announcement;
}

static void conclude(struct announcement *announcement, const struct collection_record *record) {
    if (announcement->index)
        events_note_end(announcement, record);
    announcement->index = 0;
}

static void begin_pause(const struct plan *plan, const struct collection_record *record) {
    if (plan->kind == PLAN_START_CYCLE) {
        background = announce(GEN2, plan, TYPE_BACKGROUND);
        cycle_index = background.index;
        add_relaxed(&background_count, 1);
    } else if (plan->kind == PLAN_FULL) {
        /* Readers of a trace give an end to the newest collection that lacks one, whatever its index. */
        conclude(&background, &(struct collection_record){.before = record->before, .after = record->before});
        blocking = announce(GEN2, plan, TYPE_BLOCKING);
    } else if (plan->kind != PLAN_FINISH_MARKING) {
        blocking = announce(plan->request.generation, plan,
                            background.index ? TYPE_DURING_BACKGROUND : TYPE_BLOCKING);
    }
    profiler_begin_pause(plan);
}

static void end_pause(const struct plan *plan, const struct pause_record *pause) {
    uint64_t ended_ns = pause->start_ns + pause->total_ns;
    store_relaxed(&recent_pause_percent, (unsigned)(100 * pause->total_ns / (ended_ns - resumed_ns + 1)));
    resumed_ns = ended_ns;
    profiler_end_pause(plan, load_relaxed(&counts[GEN0]));
}

static void remember(const struct collection_record *record, uint64_t index) {
    struct past_collection past = {*record, instance_memory(&plugin.instance).used_bytes,
                                   (uint32_t)(10000 * (double)collector_paused_ns(the_collector()) /
                                              (double)collector_age_ns(the_collector()))};
    past.record.index = index;
    lock_acquire(&latest_lock);
    latest[RECORD_ANY] = latest[record_kind_of(record)] = past;
    lock_release(&latest_lock);
}

static void end_collection(const struct event *event) {
    if (event->plan ? blocking.index != 0 : event->record->background)
        remember(event->record, event->plan ? blocking.index : cycle_index);
    conclude(event->plan ? &blocking : &background, event->record);
}

void history_observe(void *unused, const struct event *event) {
    switch (event->kind) {
    case EVENT_PAUSE_BEGAN:
        allocation_note_collection();
        if (dump_follows())
            dump_begin_pause();
        begin_pause(event->plan, event->record);
        break;
    case EVENT_PHASE_ENDED:
        break;
    case EVENT_SURVIVORS_FOUND:
        profiler_note_survivors(event->survivors);
        break;
    case EVENT_PAUSE_ENDED:
        end_pause(event->plan, &event->record->pauses[0]);
        if (dump_follows())
            dump_end_pause(event->plan->kind == PLAN_FULL);
        break;
    case EVENT_COLLECTION_ENDED:
        end_collection(event);
        break;
    case EVENT_COLLECTION_PUBLISHED:
        /* The runtime has chores of its own for the finalizer thread after every collection. */
        RUNTIME(enable_finalization, instance_ready_finalizer_count(&plugin.instance) != 0);
        break;
    }
}

struct past_collection history_latest(enum record_kind kind) {
    lock_acquire(&latest_lock);
    struct past_collection past = latest[kind];
    lock_release(&latest_lock);
    return past;
}

uint64_t history_count(enum generation generation) {
    return load_relaxed(&counts[generation]);
}

uint64_t history_background_count(void) {
    return load_relaxed(&background_count);
}

unsigned history_recent_pause_percent(void) {
    return load_relaxed(&recent_pause_percent);
}
