/* The collector threads that help in pauses, and the join that ends a phase.
 *
 * The thread that starts a collection leads it, standing in for the member at its own place. It opens a phase
 * and works; the members that it woke join while the phase is open; it closes the phase and waits for those
 * that joined. So a member that is slow to wake delays nothing. tests/models/join.pml checks the protocol.
 *
 * The holder of the collection lock calls these. */
#ifndef CORE_WORK_GANG_H
#define CORE_WORK_GANG_H

#include "core/work/backend.h"
#include "os/compiler.h"
#include "os/threads.h"

struct gang_member {
    _Alignas(UNSHARED_BYTES) uint32_t order; /* see gang.c; the thread sleeps on it */
    struct gang *gang;
    unsigned index;
    thread_id thread;
};

typedef void gang_phase(void *context, unsigned member);

struct gang {
    const struct backend *backend;
    struct gang_member *members;
    unsigned count;         /* 0 if the leader always works alone */
    unsigned running_count; /* the first so many have threads */
    gang_phase *phase;      /* written while no phase is open, as is its context */
    void *context;
    unsigned *unwoken; /* members that are engaged, from the last to be woken; atomic */
    _Alignas(UNSHARED_BYTES) int unwoken_count;   /* atomic */
    _Alignas(UNSHARED_BYTES) uint64_t attendance; /* see gang.c; atomic */
};

bool gang_create(struct gang *gang, const struct backend *backend);
void gang_destroy(struct gang *gang);

/* Outside a pause. The first starts the threads that do not run: collections do without one that cannot be
 * started. The second ends them all. */
void gang_start(struct gang *gang);
void gang_stop(struct gang *gang);

/* Wakes those members, the first first. */
void gang_engage(struct gang *gang, const unsigned *indexes, unsigned count);
void gang_dismiss(struct gang *gang, unsigned index);
void gang_run(struct gang *gang, gang_phase *phase, void *context, unsigned leader);

/* In the child of a fork. */
void gang_forget_threads(struct gang *gang);

#endif
