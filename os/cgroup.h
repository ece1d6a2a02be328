/* The limits that control groups, v1 or v2, put on this process. A parent's limit binds as much as its own.
 *
 * Each call reads afresh from /proc and /sys under `root`, which is "" outside tests. What cannot be read
 * sets no limit. No state; any thread may enter. */
#ifndef OS_CGROUP_H
#define OS_CGROUP_H

#include <stddef.h>

/* How much is left of a limit. */
struct memory_margin {
    size_t limit_bytes, available_bytes; /* both SIZE_MAX if there is none */
};

struct cgroup_memory {
    size_t limit_bytes; /* the tightest; SIZE_MAX if there is none */
    size_t used_bytes;  /* by the group that has that limit, leaving out file cache that can be dropped */
    struct memory_margin margin; /* the least, under any group's memory.max or memory.high */
};

struct cgroup_memory cgroup_read_memory(const char *root);

/* The tightest CPU quota in processors, rounded up; 0 if there is none. */
unsigned cgroup_read_quota_processors(const char *root);

#endif
