/* How much memory this process may use, and how much of that is taken. Any thread may enter. */
#ifndef OS_MEMORY_STATUS_H
#define OS_MEMORY_STATUS_H

#include "os/arithmetic.h"
#include "os/cgroup.h"

#include <stdbool.h>
#include <stddef.h>

struct memory_status {
    size_t total_bytes; /* physical memory, or the tightest limit of the cgroup and its parents if lower */
    size_t used_bytes;  /* of that, by all processes, leaving out file cache that can be dropped */
    bool limited_by_cgroup;
    struct memory_margin margin; /* the least, of the machine and all groups; zero if unknown */
};

static inline unsigned memory_load_percent_of(const struct memory_status *memory) {
    const struct memory_margin *margin = &memory->margin;
    size_t own_percent = memory->used_bytes / (memory->total_bytes / 100 + 1);
    return (unsigned)larger(own_percent, (margin->limit_bytes - margin->available_bytes) /
                                             (margin->limit_bytes / 100 + 1));
}

/* Reads afresh from /proc and /sys under `root`, which is "" outside tests. */
struct memory_status memory_status_read(const char *root);

/* The most that this process has had resident, or 0 if that is unknown. */
size_t memory_peak_resident_bytes(void);

#endif
