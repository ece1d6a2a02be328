/* Chooses between blocking and background collection, and runs the background thread. See workstation.h.
 *
 * That thread takes the collection lock for each short step, and stands back for whoever else wants it. So
 * young collections, fork and retuning never meet a marker in mid-step. */
#include "workstation-gc/workstation.h"

#include "core/collect/blocking.h"
#include "core/collect/cycle.h"
#include "core/collect/full.h"
#include "core/collect/pause.h"
#include "core/policy/pacer.h"

#include <stdlib.h>

/* A crowd that keeps taking the lock must not starve the marker. */
enum { MAX_COURTESY_NS = 2 * NS_PER_MS };

/* A shorter sleep would mostly be the timer's slack. */
enum { MIN_THROTTLE_NS = 20 * NS_PER_US };

struct workstation {
    struct cycle cycle;
    struct collector *collector;
    bool concurrent;
    pthread_t thread;
    bool is_running, is_stepped_by_hand; /* under the collection lock */
    uint32_t wakeups;                    /* the thread sleeps on it */
    bool must_stop;                      /* atomic */
};

/* ---- The background thread ---- */

static void let_waiters_pass(const struct collector *collector) {
    if (!load_relaxed(&collector->lock_waiters))
        return;
    uint64_t deadline_ns = now_ns() + MAX_COURTESY_NS;
    for (struct backoff backoff = {0}; load_relaxed(&collector->lock_waiters) && now_ns() < deadline_ns;)
        backoff_wait(&backoff);
}

static void *collect_in_background(void *argument) {
    struct workstation *workstation = argument;
    struct collector *collector = workstation->collector;
    for (;;) {
        uint32_t wakeups = load_ordered(&workstation->wakeups);
        if (load_ordered(&workstation->must_stop))
            return NULL;
        let_waiters_pass(collector);
        lock_acquire(&collector->lock);
        bool has_work = workstation->cycle.state != CYCLE_IDLE && !workstation->is_stepped_by_hand;
        uint64_t rest_ns = has_work ? cycle_step(&workstation->cycle) : 0;
        lock_release(&collector->lock);
        if (!has_work || rest_ns)
            futex_wait(&workstation->wakeups, wakeups, rest_ns);
    }
}

static void wake(struct workstation *workstation) {
    add_ordered(&workstation->wakeups, 1);
    futex_wake_all(&workstation->wakeups);
}

static bool ensure_running(struct workstation *workstation) {
    if (!workstation->is_running && !workstation->is_stepped_by_hand)
        workstation->is_running =
            helper_thread_start(&workstation->thread, "harrow-marker", collect_in_background, workstation);
    return workstation->is_running || workstation->is_stepped_by_hand;
}

/* ---- The backend ---- */

static unsigned home_heap(void *self) {
    (void)self;
    return 0;
}

static void throttle(void *delay_ns) {
    sleep_ns(*(const uint64_t *)delay_ns);
}

static void pace(void *self) {
    struct workstation *workstation = self;
    struct collector *collector = workstation->collector;
    const struct cycle_progress *progress = &workstation->cycle.progress;
    size_t runway_bytes = load_relaxed(&progress->runway_bytes);
    if (!runway_bytes)
        return;
    size_t entered_bytes =
        load_relaxed(&collector->entered_bytes[GEN2]) - load_relaxed(&progress->entered_at_start_bytes);
    double marked_share =
        (double)load_relaxed(&progress->marked_bytes) / (double)(load_relaxed(&progress->expected_bytes) + 1);
    uint64_t delay_ns = pacer_delay_ns(entered_bytes, runway_bytes, marked_share), started_ns = now_ns();
    if (delay_ns < MIN_THROTTLE_NS)
        return;
    collector->host.while_blocked(collector->host.self, throttle, &delay_ns);
    add_relaxed(&collector->throttle_ns, now_ns() - started_ns);
}

static enum outcome collect(void *self, struct request request) {
    struct workstation *workstation = self;
    struct collector *collector = workstation->collector;
    if (workstation->cycle.state != CYCLE_IDLE)
        ensure_running(workstation); /* after a fork */
    if (request.generation < GEN2 || !request.may_be_background || !workstation->concurrent)
        return collect_blocking(collector, &request);
    if (collector->old_is_being_collected)
        return OUTCOME_SKIPPED;
    if (!background_is_worthwhile(&collector->tuning, &collector->budgets, traceable_bytes(collector)) ||
        !ensure_running(workstation))
        return collect_blocking(collector, &request);
    enum outcome outcome = cycle_start(&workstation->cycle, &request);
    wake(workstation);
    return outcome;
}

static void forget_threads(void *self) {
    ((struct workstation *)self)->is_running = false;
}

static void destroy(void *self) {
    struct workstation *workstation = self;
    store_ordered(&workstation->must_stop, true);
    wake(workstation);
    if (workstation->is_running)
        pthread_join(workstation->thread, NULL);
    const struct collection_record *record = cycle_cut_short(&workstation->cycle);
    if (record)
        record_publish(workstation->collector, record);
    free(workstation);
}

bool workstation_attach(struct collector *collector, bool concurrent) {
    struct workstation *workstation = aligned_alloc(_Alignof(struct workstation), sizeof *workstation);
    if (!workstation)
        return false;
    *workstation = (struct workstation){.collector = collector, .concurrent = concurrent};
    cycle_init(&workstation->cycle, collector);
    collector->backend = (struct backend){.self = workstation,
                                          .name = "workstation",
                                          .home_heap = home_heap,
                                          .pace = pace,
                                          .collect = collect,
                                          .forget_threads = forget_threads,
                                          .destroy = destroy};
    return true;
}

void workstation_step_by_hand(struct collector *collector) {
    ((struct workstation *)collector->backend.self)->is_stepped_by_hand = true;
}
