/* A collector, as the layers above see it. driver.c tells how a collection goes.
 *
 * The collection lock admits one collection at a time, or one change of tuning. Each group of functions says
 * whether it needs the lock. */
#ifndef CORE_COLLECT_COLLECTOR_H
#define CORE_COLLECT_COLLECTOR_H

#include "core/observe/observer.h"
#include "core/refs/finalization.h"
#include "core/refs/host.h"
#include "core/work/backend.h"

struct collector;

struct collector_spec {
    size_t reservation_bytes;
    size_t limit_bytes; /* 0: none */
    size_t large_object_bytes;
    const struct machine *machine; /* to place arena i on node i; may be NULL */
    enum huge_pages huge_pages;
    bool verify;
    struct tuning tuning;
    struct host host;
    struct backend backend; /* destroyed with the collector, and also if that cannot be created */
};

/* NULL if there is not enough memory or address space. */
struct collector *collector_create(const struct collector_spec *spec);
/* Without the lock, once no thread of the program uses it. A cycle under way is ended and published. */
void collector_destroy(struct collector *collector);

/* Before any collection. The observer must outlive the collector. */
void collector_add_observer(struct collector *collector, struct observer *observer);

/* ---- Any thread ---- */

struct space *collector_space(struct collector *collector);
struct handle_table *collector_handles(struct collector *collector);
struct finalization *collector_finalization(struct collector *collector);
const struct host *collector_host(const struct collector *collector);
const struct backend *collector_backend(const struct collector *collector);

/* Since it was created, which is the time that records give. */
uint64_t collector_age_ns(const struct collector *collector);

struct tuning collector_tuning(struct collector *collector);
struct budgets collector_budgets(struct collector *collector);

/* What may enter gen2 before it is collected. */
size_t collector_old_trigger_bytes(const struct collector *collector);

/* The same before direct allocation needs a pause, for that or to measure survival. */
size_t collector_direct_limit_bytes(const struct collector *collector);

/* Moves on whenever an obstacle to allocation may have gone. */
uint64_t collector_epoch(const struct collector *collector);

/* Neither waits for a collection. The first returns false, and does nothing, while the budgets are
 * suspended. */
bool collector_set_latency_mode(struct collector *collector, enum latency_mode mode);
void collector_want_large_compaction(struct collector *collector, bool is_wanted);
bool collector_wants_large_compaction(const struct collector *collector);

/* For a running thread that is about to take `bytes` of gen0, or of gen2 if `is_old`: may have it work on a
 * cycle, which is a safepoint. Returns when that began, or 0 if it did not. */
uint64_t collector_assist(struct collector *collector, size_t bytes, bool is_old);
/* For one that has found no memory: works on the cycle for a moment, since that may free some without a long
 * pause. Returns false if there is no cycle, or no longer the one in `*cycle_id`, which starts at 0. */
bool collector_hasten_cycle(struct collector *collector, uint64_t *cycle_id);
/* Spans are shorter while each must be paid for with much of that work. */
size_t collector_span_limit_bytes(const struct collector *collector);
/* The time that threads have spent so, outside pauses. */
uint64_t collector_throttle_ns(const struct collector *collector);
/* And the time in pauses. */
uint64_t collector_paused_ns(const struct collector *collector);

/* A stall is one stretch for which a thread was held, by pauses, assists and waits together. */
void collector_note_stall(struct collector *collector, uint64_t stall_ns);
/* For a thread of the program, around a wait for a pause to end. The first returns the time for the second.
 */
uint64_t collector_begin_hold(struct collector *collector);
void collector_end_hold(struct collector *collector, uint64_t since_ns);
uint64_t collector_stall_max_ns(const struct collector *collector);
double collector_least_utilisation(const struct collector *collector, unsigned window);

/* Runs `body` under the collection lock, without holding up pauses meanwhile. */
void collector_exclusively(struct collector *collector, void (*body)(void *), void *argument);

/* The same by hand, for a thread that is not the program's, or is blocked. */
void collector_lock(struct collector *collector);
void collector_unlock(struct collector *collector);

/* ---- Under the collection lock ---- */

enum outcome {
    OUTCOME_SKIPPED,
    OUTCOME_COLLECTED,
    OUTCOME_NO_ROOM, /* collected, and what is needed still does not fit */
};

/* Every pause that collects is planned by the first and run by the second. */
struct plan collector_plan(struct collector *collector, const struct request *request);
enum outcome collector_run(struct collector *collector, const struct plan *plan);

/* Stops the program and the markers, with the heap walkable, and collects nothing. */
void collector_stop(struct collector *collector);
void collector_resume(struct collector *collector);

/* Stops the markers alone. */
void collector_park_markers(struct collector *collector);
void collector_unpark_markers(struct collector *collector);

/* Leaves the latency mode as it is. */
void collector_retune(struct collector *collector, const struct tuning *tuning, size_t limit_bytes);

/* What would be committed now under another limit, since the work stacks are sized by it. */
size_t collector_committed_bytes_under(const struct collector *collector, size_t committed_bytes,
                                       size_t limit_bytes);

/* While the budgets are suspended none calls for a collection, a cycle neither pauses nor ends, and nobody
 * assists it. Each call moves the epoch on. */
void collector_suspend_budgets(struct collector *collector, bool is_suspended);

/* Of the program, at the last pause. */
unsigned collector_thread_count(const struct collector *collector);

/* Runs the pause that a cycle is waiting for, or completes it, if there is nothing else left for it to do. */
void collector_advance_cycle(struct collector *collector);

/* When the last collection of gen2 ended, on the clock of os/clock.h, and how long it took. */
struct old_timing {
    uint64_t ended_ns, duration_ns;
};
struct old_timing collector_old_timing(const struct collector *collector);

/* Both return memory to the system. The second, which also discards pages that stay counted as committed,
 * does nothing and returns false while gen2 is being collected. */
void collector_release_free_memory(struct collector *collector);
bool collector_discard_free_pages(struct collector *collector);
/* Parts of the first: the blocks that hold no handle, and as much as is committed beyond the soft limit. */
void collector_release_handle_blocks(struct collector *collector);
void collector_keep_to_soft_limit(struct collector *collector);

/* For a program that has gone quiet: the young budgets and the nurseries in use start small again. */
void collector_shrink_budgets(struct collector *collector);

/* With the program stopped for a fork: applies `operation` to each lock that a thread might hold even then.
 */
void collector_each_minor_lock(struct collector *collector, void (*operation)(struct lock *));
/* In the child, where the collector's threads no longer exist. They start again when they are needed. */
void collector_forget_threads(struct collector *collector);

/* ---- For the host's entries, during a trace ---- */

enum generation collector_traced_generation(const struct collector *collector);
/* True also outside a trace. */
bool collector_has_reached(const struct collector *collector, struct object *object);

#endif
