/* Divides one amount of memory among several heaps. Pure; any thread. */
#ifndef DAEMON_SHARES_H
#define DAEMON_SHARES_H

#include <stddef.h>

struct claim {
    double live_bytes;
    double bytes_per_s; /* that it allocates */
    size_t share_bytes;
};

/* Sets the shares. They add up to the total, unless the heaps cannot live in that. */
void shares_divide(struct claim *claims, size_t count, size_t total_bytes);

#endif
