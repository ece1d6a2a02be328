/* Creating a heap, collecting it and reading its counters. */
#ifndef HARROW_HEAP_H
#define HARROW_HEAP_H

#include <harrow/config.h>

HARROW_BEGIN_DECLS

#define HARROW_MAX_GENERATION 2

/* Creates a heap from `config` (which may be NULL) and the environment. Returns NULL on failure.
 * Like harrow_destroy it may wait for a fork, so call it in a blocking region of any other heap. */
HARROW_API harrow_heap *harrow_create(const harrow_config *config, harrow_error *error);

/* Frees the heap with its objects and types. Every other thread must have detached, or left its last entry.
 * It waits for a finalizer that is running and runs no others, but does run every release function. */
HARROW_API void harrow_destroy(harrow_heap *heap);

/* Why a setting was not applied as requested: one line for each index from 0, then NULL. */
HARROW_API const char *harrow_config_note(const harrow_heap *heap, size_t index);

enum harrow_collect_flags {
    HARROW_COLLECT_FORCED = 0,            /* collect now; the collector chooses what to compact */
    HARROW_COLLECT_OPTIMIZED = 1 << 0,    /* only if the generation has used most of its budget */
    HARROW_COLLECT_COMPACTING = 1 << 1,   /* close every gap between small objects */
    HARROW_COLLECT_AGGRESSIVE = 1 << 2,   /* gen2 only: also move large objects, and return all free memory */
    HARROW_COLLECT_NON_BLOCKING = 1 << 3, /* gen2 in the background if it can be; compacting still blocks */
};

/* Collects `generation` and the younger ones; above 2 means 2. Returns false, having done nothing, for a
 * negative generation or flags that contradict each other. If such calls keep gen0's budget from ever being
 * spent, one now and then first collects an older generation that has spent its own. A new object, even one
 * that only awaits its finalizer, can then reach gen2 in one collection of gen1. While most objects live long
 * they are allocated in gen2, so the first call for a young collection may collect everything. */
HARROW_API bool harrow_collect(harrow_thread *thread, int generation, unsigned flags);

/* 0, 1 or 2; -1 for anything that is not in this heap. */
HARROW_API int harrow_generation_of(harrow_thread *thread, const void *object);

typedef struct harrow_stats {
    size_t size;
    bool server;             /* the backend in use */
    unsigned heaps;          /* 1 in workstation mode */
    uint64_t collections[3]; /* a collection also counts for the younger generations */
    uint64_t background_collections;
    uint64_t pauses;
    uint64_t pause_total_ns;
    uint64_t pause_max_ns;
    uint64_t throttle_total_ns;   /* that threads spent helping or waiting for background collections */
    uint64_t allocated_bytes;     /* since creation, including what threads have reserved to allocate from */
    uint64_t generation_bytes[3]; /* small objects, whether live or not yet found dead */
    uint64_t large_bytes;
    uint64_t pinned_space_bytes;
    uint64_t budget_bytes[3]; /* of all heaps together */
    uint64_t committed_bytes; /* with side tables */
    uint64_t peak_committed_bytes;
    uint64_t limit_bytes;          /* 0 if there is none */
    uint64_t memory_total_bytes;   /* of the machine, or of the cgroup if that is less */
    uint64_t memory_used_bytes;    /* of that, by all processes; up to a second old */
    uint64_t pressure_bytes;       /* reported by harrow_add_memory_pressure */
    uint64_t finalizers_pending;   /* ready, and not yet begun */
    const char *running_finalizer; /* the name of its type, or NULL */
    uint64_t running_finalizer_ns; /* for how long it has run */
    uint64_t stall_max_ns;     /* the longest that a thread was held, by pauses, assists and waits together */
    uint64_t active_heaps;     /* of `heaps`, those in use: see DynamicAdaptationMode */
    uint64_t soft_limit_bytes; /* 0 if there is none */
} harrow_stats;

/* Any thread may call these two, attached or not. For a wrong `size` the first returns false, and says so on
 * standard error. */
HARROW_API bool harrow_get_stats(harrow_heap *heap, harrow_stats *stats);
/* The length that `fraction` (0 to 1) of all pauses stayed within, to about 6%. */
HARROW_API uint64_t harrow_pause_percentile_ns(harrow_heap *heap, double fraction);

HARROW_END_DECLS
#endif
