/* See backlog.h. */
#include "instance/backlog.h"

#include "core/collect/steering.h"
#include "core/policy/pacer.h"
#include "instance/instance.h"
#include "instance/stats.h"
#include "os/wait.h"

/* Up to this, a program may leave its finalizers for later, as it may after any burst. */
enum { TOLERATED_BACKLOG_BYTES = 8 << 20 };

/* For each one that is queued. Twice, so that the queue shrinks. */
enum { FINALIZERS_OWED_EACH = 2 };

enum { NAP_NS = 100 * NS_PER_US, BLOCKED_AFTER_NS = 250 * NS_PER_MS };

/* The finalizers that were left over are taken to hold as much memory as the new ones. */
void backlog_note_pause(struct instance *instance, const struct collection_record *record) {
    struct backlog *backlog = &instance->backlog;
    const struct finalization *finalization = collector_finalization(instance->collector);
    size_t new_count = finalization->queued_count - backlog->queued_count;
    if (!new_count)
        return;
    size_t interval_bytes = excess(pressure_and_allocated_bytes(instance), backlog->allocated_bytes) + 1;
    size_t outside_bytes = load_relaxed(&instance->pressure.added_bytes) - backlog->outside_bytes;
    size_t new_bytes =
        record->generation == GEN0 ? record->survived_bytes[GEN0] + outside_bytes : interval_bytes;
    backlog->outside_bytes += outside_bytes;
    double left_bytes = (double)excess(load_relaxed(&finalization->ready_count), new_count) *
                        (double)new_bytes / (double)new_count;
    store_relaxed(&backlog->queued_count, finalization->queued_count);
    store_relaxed(&backlog->finished_count, finalization_finished_count(finalization));
    store_relaxed(&backlog->allocated_bytes, pressure_and_allocated_bytes(instance));
    store_relaxed(&backlog->interval_bytes, interval_bytes);
    store_relaxed(&backlog->owed_count,
                  left_bytes > TOLERATED_BACKLOG_BYTES ? FINALIZERS_OWED_EACH * new_count : 0);
}

struct wait {
    struct backlog *backlog;
    const struct finalization *finalization;
    uint64_t finished_count, until_ns;
};

static bool is_over(const struct wait *wait) {
    return finalization_finished_count(wait->finalization) >= wait->finished_count;
}

static bool is_hopeless(const struct wait *wait) {
    uint64_t finished_count = finalization_finished_count(wait->finalization);
    if (exchange_ordered(&wait->backlog->seen_count, finished_count) != finished_count)
        store_relaxed(&wait->backlog->waited_ns, 0);
    return load_relaxed(&wait->backlog->waited_ns) >= BLOCKED_AFTER_NS ||
           load_relaxed(&wait->finalization->taker) == thread_self();
}

static void nap_until_over(void *argument) {
    const struct wait *wait = argument;
    uint64_t *waited_ns = &wait->backlog->waited_ns;
    while (!is_over(wait) && !is_hopeless(wait) && now_ns() < wait->until_ns) {
        uint64_t before_ns = load_relaxed(waited_ns), started_ns = now_ns();
        sleep_ns(NAP_NS);
        /* Threads that wait at the same time count once. */
        compare_exchange(waited_ns, &before_ns, before_ns + now_ns() - started_ns);
    }
}

static void wait_blocked(const struct instance *instance, struct wait *wait) {
    const struct host *host = collector_host(instance->collector);
    host->while_blocked(host->self, nap_until_over, wait);
}

uint64_t backlog_keep_pace(struct instance *instance) {
    struct backlog *backlog = &instance->backlog;
    size_t owed_count = load_relaxed(&backlog->owed_count);
    if (!owed_count || load_relaxed(&instance->no_gc.is_active))
        return 0;
    size_t interval_bytes = load_relaxed(&backlog->interval_bytes);
    size_t spent_bytes =
        smaller(excess(pressure_and_allocated_bytes(instance), load_relaxed(&backlog->allocated_bytes)),
                interval_bytes);
    uint64_t due_count = load_relaxed(&backlog->finished_count) +
                         (uint64_t)((double)owed_count * (double)spent_bytes / (double)interval_bytes);
    struct wait wait = {backlog, collector_finalization(instance->collector),
                        smaller(due_count, load_relaxed(&backlog->queued_count)), 0};
    if (is_over(&wait) || is_hopeless(&wait))
        return 0;

    struct tuning tuning = collector_tuning(instance->collector);
    uint64_t started_ns = now_ns();
    /* Like a large object that is ahead of a cycle, it waits longer the further behind they are. */
    double lag =
        (double)smaller(instance_ready_finalizer_count(instance), owed_count << 10) / (double)owed_count;
    wait.until_ns = started_ns + pacer_slice_ns(&tuning, (size_t)reserve_ns(&tuning), lag * lag);
    wait_blocked(instance, &wait);
    return started_ns;
}

bool backlog_wait_for_all(struct instance *instance) {
    const struct finalization *finalization = collector_finalization(instance->collector);
    struct wait wait = {&instance->backlog, finalization, load_relaxed(&finalization->queued_count),
                        UINT64_MAX};
    wait_blocked(instance, &wait);
    return is_over(&wait);
}
