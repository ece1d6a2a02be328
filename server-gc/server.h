/* The server backend: a heap and a collector thread for each processor. Every collection stops the program.
 */
#ifndef SERVER_GC_SERVER_H
#define SERVER_GC_SERVER_H

#include "core/collect/collector.h"

/* Becomes the collector's backend. Heap i belongs to `processors[i]` of the machine, which must outlive the
 * collector. Returns false if there is no memory. */
bool server_attach(struct collector *collector, const struct machine *machine, const unsigned *processors,
                   bool bind_threads);

#endif
