/* The server's collector threads, one for each heap, and the join that ends a phase.
 *
 * The thread that starts a collection leads it, standing in for the collector thread of its own processor. It
 * opens a phase and works; the threads that it woke join while the phase is open; it closes the phase and
 * waits for those that joined. So a thread that is slow to wake delays nothing.
 *
 * The holder of the collection lock calls these. */
#ifndef SERVER_GC_GANG_H
#define SERVER_GC_GANG_H

#include "core/collect/collector.h"

struct gang_member {
    _Alignas(UNSHARED_BYTES) uint32_t order; /* see gang.c; the thread sleeps on it */
    struct gang *gang;
    struct worker *worker;
    unsigned processor;
    pthread_t thread;
    bool is_running;
};

struct gang {
    const struct machine *machine; /* NULL: the threads are not bound */
    struct gang_member *members;
    unsigned count;
    void (*phase)(struct worker *);         /* written while no phase is open */
    _Alignas(UNSHARED_BYTES) uint64_t door; /* see gang.c; atomic */
};

/* A thread that cannot be started is tried again when it is next wanted; collections do without it. */
bool gang_create(struct gang *gang, struct collector *collector, const struct machine *machine,
                 const unsigned *processors);
void gang_destroy(struct gang *gang);

void gang_engage(struct gang *gang, unsigned index);
void gang_dismiss(struct gang *gang, unsigned index);
void gang_run(struct gang *gang, void (*phase)(struct worker *), struct worker *leader);

/* In the child of a fork. */
void gang_forget_threads(struct gang *gang);

#endif
