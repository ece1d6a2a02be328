/* Memory outside the heap that only a collection will free. Any thread may remove it; a running one adds. */
#ifndef INSTANCE_PRESSURE_H
#define INSTANCE_PRESSURE_H

#include <stddef.h>

struct instance;

/* Atomic. Starts zeroed. */
struct pressure {
    size_t total_bytes;
    size_t recent_bytes; /* added since the last collection of gen2, and not removed */
};

/* May collect. */
void pressure_add(struct instance *instance, size_t bytes);
void pressure_remove(struct instance *instance, size_t bytes);

#endif
