/* A trace: one search for the objects that are alive.
 *
 * Two can exist at once: that of the pause under way, and that of a cycle, which goes on between pauses and
 * may have a revival beside it (revival.h). Each
 * has a tracer for every thread that can work on it, and a tracer is used by one thread at a time. In a
 * pause, worker i uses tracer i of either trace. Unless it says otherwise, a function here is for the leader.
 */
#ifndef CORE_TRACE_TRACE_H
#define CORE_TRACE_TRACE_H

#include "core/refs/finalization.h"
#include "core/refs/host.h"
#include "core/work/stealing.h"
#include "core/work/team.h"

/* What every trace works on. */
struct trace_scope {
    struct space *space;
    const struct host *host;
    struct handle_table *handles;
    struct finalization *finalization;
    struct team *team;
};

/* Adding to a region's traced bytes is atomic and contended, so a tracer gathers them in a cache first. */
enum { LIVE_COUNT_ENTRIES = 2048 };
struct live_count {
    uint32_t region_index, bytes;
};

/* The weak slots that a tracer has met in this pause: see weak_slots.h. */
struct weak_notes {
    struct weak_run *runs;
    size_t count, capacity;
};

struct tracer {
    _Alignas(UNSHARED_BYTES) struct trace *trace;
    struct work_stack *stack;
    unsigned index;
    uint32_t claim;              /* between pauses: see core/background/steps.c; atomic */
    size_t traced_bytes;         /* since somebody last took the figure */
    size_t small_bytes_ever;     /* of the objects outside the large space that it has counted in place */
    struct copy_buffer *buffers; /* see copy_buffers.h; they last between collections */
    size_t copied_bytes[ROUTE_COUNT];       /* in the collection under way */
    size_t gen1_cards, pinned_objects;      /* that it has set and pinned, in the same */
    struct handle_counts weak_entries;      /* of objects, that it has settled in the same */
    struct weak_notes own_notes, *notes;    /* the second are the first, but a revival uses its marking's */
    struct waiter_chunk *waiter_chunks;     /* the memory of what it has added to the trace's index */
    bool has_live_counts, has_ever_counted; /* until the second is set, the counts are untouched memory */
    struct live_count live_counts[LIVE_COUNT_ENTRIES];
};

/* One way of finding survivors. Handles and finalization are written once, against this. */
struct trace_method {
    /* Where a reference's object is now, or NULL if it has not been reached. */
    struct object *(*survivor)(const struct trace *trace, struct object *object);
    /* Reaches it, and returns where it is now. */
    struct object *(*keep)(struct tracer *tracer, struct object *object);
    /* Scans until the tracer's own stack is empty, or the trace is out of time. */
    void (*drain)(struct tracer *tracer);
    /* Scans every survivor in a region that overflowed. */
    void (*rescan)(struct tracer *tracer, struct region *region);
    bool moves; /* objects */
};

struct trace {
    struct trace_scope scope;
    enum trace_kind kind;
    struct stack_set stacks;
    struct tracer *tracers;
    bool has_overflowed;     /* some region has, and is yet to be rescanned; atomic */
    size_t overflow_count;   /* of regions that were ever rescanned for it */
    size_t ephemeron_rounds; /* ever, but for those that fill an index */
    struct trace *revival;   /* of a cycle's trace, once it has begun: see revival.h */
    bool is_dropped;         /* if this is that revival; atomic */
    uintptr_t *waiters;      /* the root of an index to which it must report, or NULL: see waiters.h */
    bool adds_waiters;       /* for the ephemerons that it meets; both change only while nobody traces */
    bool has_met_chains;     /* its latest index released a waiter; atomic */

    /* For one pause, from trace_open to trace_close. */
    bool is_open;
    const struct trace_method *method;
    enum generation generation;  /* the oldest in which objects may die or move */
    unsigned handle_sets;        /* in which the handles that concern it are */
    size_t root_task_count;      /* see roots.h */
    uint64_t deadline_ns;        /* 0: none */
    struct trace *cycle_marking; /* set if a young trace must show survivors' references to a cycle */
    bool logs_references;        /* if it must log those that lead into tracked regions */
    bool fills_small_gaps;       /* of gen2, with survivors */
    bool has_stopped_copying;    /* the young generations: the rest of their survivors stay in place */
    bool made_progress;          /* atomic, as are the rest */
    bool host_roots_may_move;
    size_t disposed_registrations;
    size_t pinned_objects;         /* once it is closed */
    size_t revived_bytes;          /* that only finalizers and guards keep; the leader's */
    uint64_t run_ns, weak_root_ns; /* in trace_run and on weak roots, since weak_settle began; the same */
};

/* After a failure too, it must be destroyed. Any thread that has the trace to itself. */
bool trace_create(struct trace *trace, struct trace_scope scope, enum trace_kind kind, struct places places,
                  size_t work_capacity);
void trace_destroy(struct trace *trace);

#define for_each_tracer(each, trace)                                                                         \
    for (struct tracer * (each) = (trace)->tracers;                                                          \
         (each) < (trace)->tracers + (trace)->stacks.places.count; (each)++)

ALWAYS_INLINE struct tracer *tracer_of(const struct trace *trace, const struct worker *worker) {
    return &trace->tracers[worker->index];
}

ALWAYS_INLINE struct worker *worker_of(const struct tracer *tracer) {
    return &tracer->trace->scope.team->workers[tracer->index];
}

ALWAYS_INLINE struct tracer *reviver_of(const struct tracer *marker) {
    return marker->trace->revival ? &marker->trace->revival->tracers[marker->index] : NULL;
}

ALWAYS_INLINE struct tracer *leading_tracer(const struct trace *trace) {
    return tracer_of(trace, trace->scope.team->members[0]);
}

/* Brackets the trace's part of a pause. `has_demoted` says that some objects are now younger than they were.
 * Closing returns how many handles were young. */
void trace_open(struct trace *trace, const struct trace_method *method, enum generation generation,
                unsigned handle_sets);
struct handle_counts trace_close(struct trace *trace, bool has_demoted);

/* Runs `seed`, which may be NULL, as a phase, and traces from what it reaches until nothing is left. Returns
 * false if the deadline came first; the trace can then be taken up again later. */
typedef void trace_seed(struct tracer *tracer, void *context);
bool trace_run(struct trace *trace, trace_seed *seed, void *context);

/* The next region that overflowed, with its flag cleared, or NULL. `previous` is the last answer. Also for
 * whoever has parked the markers. */
struct region *trace_next_overflowed(struct trace *trace, struct region *previous);

/* ---- For any tracer ---- */

ALWAYS_INLINE bool trace_is_out_of_time(const struct trace *trace) {
    return trace->deadline_ns && now_ns() > trace->deadline_ns;
}

/* The method's first two, for the target of a slot. NULL, for a slot that holds no reference, counts as
 * alive. */
ALWAYS_INLINE bool trace_target_lives(const struct trace *trace, struct object *target) {
    return !target || trace->method->survivor(trace, target);
}

ALWAYS_INLINE void trace_keep_target(struct tracer *tracer, struct object *target) {
    if (target)
        tracer->trace->method->keep(tracer, target);
}

/* Leaves an object that is reached, and that fits on no stack, to a rescan of its region. */
void trace_overflow(struct trace *trace, const struct object *object);

void live_count_evict(struct tracer *tracer, struct live_count *entry);
void live_counts_flush(struct tracer *tracer);

ALWAYS_INLINE void live_counts_begin(struct tracer *tracer) {
    if (unlikely(!tracer->has_ever_counted))
        __builtin_memset(tracer->live_counts, 0, sizeof tracer->live_counts);
    tracer->has_live_counts = tracer->has_ever_counted = true;
}

/* Counts an object that survives in place. The caller has begun since the last flush. */
ALWAYS_INLINE void live_count_add(struct tracer *tracer, const struct address_map *map,
                                  const struct object *object, size_t bytes) {
    uint32_t region_index = (uint32_t)((address_of(object) - map->base) >> REGION_SHIFT);
    struct live_count *entry = &tracer->live_counts[region_index % LIVE_COUNT_ENTRIES];
    if (unlikely(entry->region_index != region_index)) {
        live_count_evict(tracer, entry);
        entry->region_index = region_index;
    }
    entry->bytes += (uint32_t)bytes;
}

#endif
