/* See locking.h. */
#include "core/collect/locking.h"

#include "core/background/steps.h"
#include "core/collect/stalls.h"
#include "core/collect/state.h"
#include "core/heap/large.h"

void collector_lock(struct collector *collector) {
    lock_acquire(&collector->lock);
}

bool collector_try_lock(struct collector *collector) {
    return lock_try(&collector->lock);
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
    if (!is_held)
        return;
    lock_note_wait(now_ns() - larger(since_ns, collector->pause.phase_started_ns));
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

void collector_park_markers(struct collector *collector) {
    require_locked(&collector->lock);
    step_gate_close(&collector->cycle.gate);
    step_gate_wait_until_empty(&collector->cycle.gate);
}

void collector_unpark_markers(struct collector *collector) {
    require_locked(&collector->lock);
    steps_resume(&collector->cycle);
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
    large_forget_reserved(&collector->space);
    collector->held_count = 0;
    /* A fork waits for no release function, since those may take the program's locks. */
    collector->handles.releases.lock = (struct lock){.rank = RANK_RELEASES};
    /* A marker may have been turning back from the closed gate. */
    collector->cycle.gate.inside = 0;
}
