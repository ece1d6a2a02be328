/* See workstation.h. */
#include "workstation-gc/workstation.h"

#include "core/policy/tuning.h"
#include "os/arithmetic.h"

/* A larger young generation copies less, but holds more memory. */
const struct backend_defaults workstation_defaults = {.pause_goal_ns = DEFAULT_PAUSE_GOAL_NS,
                                                      .blocking_pause_goal_ns = DEFAULT_PAUSE_GOAL_NS,
                                                      .max_young_bytes = 64 << 20};

/* Each takes a work stack, and one nursery cannot feed many more threads anyway. */
enum { MAX_ASSISTS = 8 };
/* Each that is used takes 2 MiB of addresses. */
enum { MAX_SHARDS = 8 };

struct backend workstation_backend(bool concurrent, unsigned processor_count) {
    return (struct backend){.name = "workstation",
                            .nursery_count = 1,
                            .worker_count = 1,
                            .marker_count = concurrent,
                            .assist_count = (unsigned)smaller(processor_count, MAX_ASSISTS),
                            .handle_shard_count = (unsigned)smaller(processor_count, MAX_SHARDS),
                            .arena_count = 1,
                            .place_count = 1};
}
