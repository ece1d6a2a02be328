/* Resolves settings against the machine into the description of a collector. No state; any thread. */
#ifndef INSTANCE_BLUEPRINT_H
#define INSTANCE_BLUEPRINT_H

#include "config/settings.h"
#include "core/heap/space.h"
#include "core/policy/budgets.h"
#include "numa/machine.h"
#include "os/memory_status.h"

enum { MAX_HEAPS = 1024 };

/* What cannot change while the collector runs. */
struct fixed_choices {
    bool server;
    bool concurrent;
    unsigned nursery_count;                 /* "heaps", in settings and reports */
    unsigned nursery_processors[MAX_HEAPS]; /* by their index in the machine */
    bool bind_threads;
    bool numa_aware;
    unsigned adaptive_nursery_limit; /* as in the tuning */
    enum huge_pages huge_pages;
    size_t reservation_bytes;
    size_t large_object_bytes;
    const char *event_log_path; /* NULL: none. Points into the settings */
    bool verify;
    uint64_t stress_allocations; /* 0: off */
};

struct blueprint {
    struct fixed_choices fixed;
    struct tuning tuning;
    size_t hard_limit_bytes;   /* 0: none */
    const char *limit_setting; /* where the hard limit came from, for messages; NULL if there is none */
};

static inline bool declines_background(const struct fixed_choices *fixed) {
    return !fixed->server && !fixed->concurrent;
}

static inline bool latency_mode_is_possible(enum latency_mode mode, const struct fixed_choices *fixed) {
    return mode != LATENCY_SUSTAINED_LOW || !declines_background(fixed);
}

/* Also records in `settings` each effective value, and a note where it is not what was requested.
 * Returns false if the settings contradict each other or the machine. */
bool blueprint_resolve(struct blueprint *blueprint, struct settings *settings, const struct machine *machine,
                       const struct memory_status *memory, harrow_error *error);

/* The same for a running collector, which keeps its fixed choices. */
bool blueprint_retune(struct blueprint *blueprint, const struct fixed_choices *fixed,
                      struct settings *settings, const struct machine *machine,
                      const struct memory_status *memory, harrow_error *error);

#endif
