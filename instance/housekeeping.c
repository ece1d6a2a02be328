/* See housekeeping.h. */
#include "instance/housekeeping.h"

#include "core/heap/pool.h"
#include "instance/instance.h"
#include "instance/retune.h"

enum { TICKS_UNTIL_STALE = 5000 / TICK_MS };

static void trim_all(struct instance *instance) {
    struct collector *collector = &instance->collector;
    collector_release_free_memory(collector);
    /* Only collections free parts of granules. */
    if (instance->housekeeping.pauses_at_last_scrape != collector->pause_count &&
        !collector->old_is_being_collected) {
        instance->housekeeping.pauses_at_last_scrape = collector->pause_count;
        pool_scrape(&collector->space);
        collector_discard_work_stacks(collector);
    }
}

/* The timer does not wait for a thread that sleeps outside a blocking region: that may be for ever. */
static void collect(struct instance *instance, enum reason reason, const struct chore_history *before) {
    struct chore_history *history = &instance->housekeeping.history;
    struct request request = {GEN2, reason, .may_be_background = true, .impatient = true};
    if (instance_collect_locked(instance, request) == OUTCOME_SKIPPED) {
        history->allocated_at_collection_bytes = before->allocated_at_collection_bytes;
        history->floating_bytes = before->floating_bytes;
    } else if (!instance->collector.old_is_being_collected) {
        history->floating_bytes = 0;
    }
    trim_all(instance);
}

void housekeeping_follow_memory(struct instance *instance, const struct memory_status *memory) {
    struct memory_status *known = &instance->housekeeping.memory;
    bool has_changed =
        known->total_bytes != memory->total_bytes || known->limited_by_cgroup != memory->limited_by_cgroup;
    store_relaxed(&known->total_bytes, memory->total_bytes);
    store_relaxed(&known->used_bytes, memory->used_bytes);
    known->limited_by_cgroup = memory->limited_by_cgroup;
    harrow_error error;
    if (has_changed && !retune_to_memory(instance, &error))
        report_warning("the memory limit has changed, but the heap keeps its old one: %s", error.message);
}

void housekeeping_tick(struct instance *instance, const struct memory_status *memory) {
    struct collector *collector = &instance->collector;
    struct chore_history *history = &instance->housekeeping.history;
    if (instance->no_gc.is_active)
        return;
    housekeeping_follow_memory(instance, memory);
    struct heap_sizes sizes = collector_sizes(collector);
    struct tick_sample sample = {.now_ns = now_ns(),
                                 .allocated_bytes = collector_allocated_bytes(collector),
                                 .committed_bytes = load_relaxed(&collector->space.account.committed_bytes),
                                 .young_bytes = sizes.object_bytes[AREA_GEN0] + sizes.object_bytes[AREA_GEN1],
                                 .old_collected_ns = collector->old_collected_ns,
                                 .old_duration_ns = collector->old_duration_ns,
                                 .memory_load_percent =
                                     (unsigned)(memory->used_bytes / (memory->total_bytes / 100 + 1))};
    struct chore_history before = *history;
    switch (choose_chore(history, &sample, &collector->tuning)) {
    case CHORE_NONE:
        break;
    case CHORE_TRIM_STALE:
        pool_trim_stale(&collector->space, TICKS_UNTIL_STALE);
        break;
    case CHORE_TRIM_ALL:
        trim_all(instance);
        break;
    case CHORE_COLLECT_IDLE:
        collect(instance, REASON_IDLE, &before);
        break;
    case CHORE_COLLECT_FOR_LOAD:
        collect(instance, REASON_MEMORY_LOAD, &before);
        break;
    }
}

static void tick(struct instance *instance) {
    struct collector *collector = &instance->collector;
    struct memory_status memory = memory_status_read("");
    collector_lock(collector);
    housekeeping_tick(instance, &memory);
    collector_unlock(collector);
    if (collector->host.tick)
        collector->host.tick(collector->host.self);
}

static void *keep_house(void *argument) {
    struct instance *instance = argument;
    struct space *space = &instance->collector.space;
    const uint64_t tick_ns = (uint64_t)TICK_MS * NS_PER_MS;
    for (uint64_t next_tick_ns = now_ns() + tick_ns;;) {
        bool wants_pages = exchange_ordered(&space->wants_pages, false);
        uint64_t now = now_ns();
        if (load_ordered(&instance->housekeeping.must_stop))
            return NULL;
        if (wants_pages)
            pool_touch_ahead(space);
        if (now < next_tick_ns) {
            futex_wait(&space->wants_pages, false, next_tick_ns - now);
        } else {
            tick(instance);
            next_tick_ns = now_ns() + tick_ns;
        }
    }
}

void housekeeping_start(struct instance *instance) {
    struct housekeeping *housekeeping = &instance->housekeeping;
    if (!housekeeping->is_running)
        housekeeping->is_running =
            helper_thread_start(&housekeeping->thread, "harrow-timer", keep_house, instance);
}

void housekeeping_stop(struct instance *instance) {
    struct housekeeping *housekeeping = &instance->housekeeping;
    store_ordered(&housekeeping->must_stop, true);
    store_ordered(&instance->collector.space.wants_pages, true); /* the thread sleeps on it */
    futex_wake_all(&instance->collector.space.wants_pages);
    if (housekeeping->is_running)
        pthread_join(housekeeping->thread, NULL);
    housekeeping->is_running = false;
}
