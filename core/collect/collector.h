/* The collector: the space, its heaps and workers, and the state of the collection under way.
 *
 * The collection lock admits one collection at a time, or one step of a background cycle. Unless a field says
 * otherwise, it belongs to the lock's holder, and to its workers within a phase. */
#ifndef CORE_COLLECT_COLLECTOR_H
#define CORE_COLLECT_COLLECTOR_H

#include "core/collect/backend.h"
#include "core/collect/host.h"
#include "core/collect/work_stack.h"
#include "core/observe/counters.h"
#include "core/observe/event_log.h"
#include "core/refs/finalization.h"
#include "os/threads.h"

/* Adding to a region's traced bytes is atomic and contended, so a worker gathers them here first. */
enum { TALLY_ENTRIES = 2048 };
struct tally_entry {
    uint32_t region_index, bytes;
};

struct copy_buffer {
    struct gap gap;
    uintptr_t counted_to; /* what lies between here and gap.from is not yet in any total */
};

struct worker {
    struct work_stack stack;
    struct collector *collector;
    struct heap *heap;
    struct copy_buffer *buffers; /* gen1's and gen2's for each arena; they last between collections */
    size_t copied_bytes[GENERATION_COUNT];   /* by the generation copied into */
    size_t survived_bytes[GENERATION_COUNT]; /* by the generation survived */
    struct worker_record record;
    bool has_tally;
    struct tally_entry tally[TALLY_ENTRIES];
};

/* One way of finding survivors. Handles and finalization are written once, against this. */
struct tracer {
    enum trace_kind kind;
    /* Where a reference's object is now, or NULL if it has not been reached. */
    struct object *(*survivor)(const struct collector *collector, struct object *object);
    /* Reaches it, and returns where it is now. */
    struct object *(*keep)(struct worker *worker, struct object *object);
    /* Scans until the worker's private stack is empty. */
    void (*drain)(struct worker *worker);
    /* Scans every survivor in a region that overflowed. */
    void (*rescan)(struct worker *worker, struct region *region);
};

/* Has room for every region of the space. */
struct region_list {
    struct region **regions;
    size_t count;
};

/* The pause under way. */
struct collection {
    struct request request;
    const struct tracer *tracer;
    enum generation handle_generation; /* the oldest in which objects may die or move */
    struct worker **team;              /* the leader first, then the nearest */
    unsigned team_size;
    size_t root_task_count; /* see roots.h */
    void (*phase)(struct worker *);
    void (*seed)(struct worker *);
    struct region_list condemned;
    struct region_list card_granules; /* first regions of the granules whose bundle was set */
    struct region_list card_regions;  /* those with taken cards to scan */
    struct ephemeron_index *awaited;  /* set while the tracer must report each object that it reaches */
    struct slide *slide;
    struct young_outcome young;
    struct collection_record *record;
    struct pause_record *pause;
    uint64_t phase_started_ns, shared_ns;
    _Alignas(UNSHARED_BYTES) size_t next_task; /* atomic, as are the rest */
    _Alignas(UNSHARED_BYTES) unsigned busy_workers;
    bool made_progress;
    bool has_demoted; /* some objects are now younger than they were */
};

struct collector {
    struct space space;
    struct heap *heaps;
    struct worker *workers; /* one for each heap */
    unsigned heap_count;
    size_t large_object_bytes;
    bool verify;
    struct host host;
    struct backend backend;
    struct handle_table handles;
    struct finalization finalization;

    struct lock lock;
    unsigned lock_waiters; /* atomic; the background marker steps aside for them */
    struct tuning tuning;
    struct budgets budgets;                 /* written under both this lock and counters_lock */
    size_t entered_bytes[GENERATION_COUNT]; /* since its last collection; gen0's is in the heaps; atomic */
    size_t old_trigger_bytes;               /* entering gen2 that calls for its collection; atomic */
    size_t old_lead_bytes;                  /* how far ahead of its budget that is, for a background cycle */
    bool old_is_being_collected;            /* in the background; atomic */
    uint64_t old_collected_ns, old_duration_ns; /* the end and length of its last collection */
    bool overflowed[TRACE_KIND_COUNT];          /* some region did; atomic */
    struct cycle *cycle;                        /* the backend's, if it has one */
    struct worker *marker;                      /* set while a background cycle marks */
    bool tracks_incoming;                       /* see remembered.h */
    struct collection collection;

    uint64_t created_ns;
    uint64_t pause_count;   /* atomic; raised before the threads resume */
    size_t allocated_bytes; /* but for gen0 since the last collection; atomic */
    uint64_t throttle_ns;   /* atomic */
    struct lock counters_lock;
    struct counters counters;
    struct event_log event_log;
    struct worker_record *worker_records;

    void *scratch; /* the mapping of the lists and work stacks */
    size_t scratch_bytes;
    work_item *marker_stack;       /* room for one more worker's stack */
    struct region **cycle_regions; /* and for one more list */
    size_t work_capacity, mapped_work_capacity;
    size_t counted_work_bytes; /* against the limit */
};

struct collector_spec {
    size_t reservation_bytes;
    size_t large_object_bytes;
    unsigned heap_count;
    unsigned arena_count;
    const unsigned *heap_arenas;
    const struct machine *machine; /* to place arena i on node i; may be NULL */
    bool verify;
    size_t work_capacity; /* entries in each work stack; 0 for the default */
    struct tuning tuning;
    struct host host;
};

/* The backend attaches itself afterwards. After a failure too, the collector must be destroyed. */
bool collector_create(struct collector *collector, const struct collector_spec *spec);
void collector_destroy(struct collector *collector);

/* A thread of the program takes the lock only inside host.while_blocked. */
void collector_lock(struct collector *collector);
void collector_unlock(struct collector *collector);

/* The `rank`th nearest heap to `home`, from 0 (itself) up to nearest_rank_count, or NULL for a rank that has
 * none. Heaps are numbered in the order of the topology. */
struct heap *nearest_heap(const struct collector *collector, unsigned home, unsigned rank);
unsigned nearest_rank_count(const struct collector *collector);

/* Any thread may ask these; the answers are exact only in a pause. */
struct inflow collector_inflow(const struct collector *collector);
struct heap_sizes collector_sizes(const struct collector *collector);
size_t collector_allocated_bytes(const struct collector *collector);

struct budget_context collector_budget_context(struct collector *collector);
void collector_set_budgets(struct collector *collector, struct budgets budgets);

/* Under the collection lock: both return memory to the system. The second only between traces. */
void collector_release_free_memory(struct collector *collector);
void collector_discard_work_stacks(struct collector *collector);

/* Sizes and counts them for another limit, or for none. Under the collection lock, outside a pause. A
 * background cycle keeps the stack that it began with. */
void collector_fit_work_stacks(struct collector *collector, size_t limit_bytes);
/* What they would then count for. */
size_t collector_work_bytes_under(const struct collector *collector, size_t limit_bytes);

#endif
