/* The server backend: a nursery, a worker and a marker for each processor, and an arena for each memory node.
 */
#ifndef SERVER_GC_SERVER_H
#define SERVER_GC_SERVER_H

#include "core/work/backend.h"
#include "numa/machine.h"

extern const struct backend_defaults server_defaults;

struct server_spec {
    const struct machine *machine; /* must outlive the backend, as must the next */
    const unsigned *processors;    /* of the places, by their index in the machine */
    unsigned processor_count;
    bool concurrent, bind_threads, numa_aware;
};

/* Returns false if there is no memory. */
bool server_backend(struct backend *backend, const struct server_spec *spec);

#endif
