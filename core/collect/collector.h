/* A collector, as the layers above see it. driver.c tells how a collection goes.
 *
 * Beside this are locking.h, steering.h, stalls.h and trimming.h. Each group of functions says whether it
 * needs the collection lock. */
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

/* Before any collection: who starts its threads, which must outlive it. */
void collector_set_starter(struct collector *collector, struct starter *starter);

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

/* For a running thread that is about to take `bytes` of gen0, or of gen2 if `is_old`: may have it work on a
 * cycle, which is a safepoint. Returns when that began, or 0 if it did not. */
uint64_t collector_assist(struct collector *collector, size_t bytes, bool is_old);
/* For one that has found no memory: works on the cycle for a moment, since that may free some without a long
 * pause. Returns false if there is no cycle, or no longer the one in `*cycle_id`, which starts at 0. */
bool collector_hasten_cycle(struct collector *collector, uint64_t *cycle_id);
/* Spans are shorter while each must be paid for with much of that work. */
size_t collector_span_limit_bytes(const struct collector *collector);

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

/* Of the program, at the last pause. */
unsigned collector_thread_count(const struct collector *collector);

/* Runs the pause that a cycle is waiting for, or completes it, if there is nothing else left for it to do. */
void collector_advance_cycle(struct collector *collector);

/* When the last collection of gen2 ended, on the clock of os/clock.h, and how long it took. */
struct old_timing {
    uint64_t ended_ns, duration_ns;
};
struct old_timing collector_old_timing(const struct collector *collector);

/* ---- For the host's entries, during a trace ---- */

enum generation collector_traced_generation(const struct collector *collector);
/* True also outside a trace. */
bool collector_has_reached(const struct collector *collector, struct object *object);

#endif
