/* What the parts of the simulator share. Only one thread runs at a time, so nothing here needs a lock. They
 * use none of os/atomics.h, which would call back into them. */
#ifndef OS_SIM_STATE_H
#define OS_SIM_STATE_H

#include "os/arithmetic.h"
#include "os/check.h"
#include "os/sim/fibers.h"
#include "os/sim/simulation.h"
#include "os/threads.h"
#include "os/wait.h"

#include <limits.h>

/* Clocks count picoseconds, since a byte costs a fraction of a nanosecond. */
enum { PS_PER_NS = 1000 };
#define NEVER_PS UINT64_MAX

enum { THREAD_LOCAL_BYTES = 1024 };

enum thread_state {
    THREAD_RUNNING,  /* it has a processor */
    THREAD_READY,    /* it wants one */
    THREAD_SLEEPING, /* until it is woken, or until its time */
    THREAD_ENDED,
};

struct thread {
    /* The scheduler's. */
    enum thread_state state;
    uint64_t time_ps; /* the clock of its processor, or else when it was last on one or is due to wake */
    uint64_t slice_end_ps, cpu_ps, next_descheduling_cpu_ps;
    unsigned processor, first_processor,
        processor_count;   /* the one that it had last, and those it may have */
    unsigned agenda_index; /* from 1; 0 if it is not on the agenda */
    const void *awaited;   /* the address that it sleeps on, or NULL */
    struct thread *next, *next_ready;
    struct fiber fiber;

    /* Those of threads.c. */
    unsigned number;
    char name[THREAD_NAME_BYTES];
    thread_body *body;
    void *argument;
    void *key_values[PTHREAD_KEYS_MAX];
    _Alignas(max_align_t) char locals[THREAD_LOCAL_BYTES];
};

struct simulation {
    struct simulation_spec spec;
    struct simulation_figures figures;
    unsigned run; /* counts the starts */
    uint64_t random_state;

    struct thread *threads; /* oldest first */
    struct thread *current;
    uint64_t horizon_ps; /* when its clock passes this, the current thread calls scheduler_catch_up */
    uint64_t cpu_ps;
    uint64_t progress_ps; /* when something was last allocated or collected */
    bool is_in_pause;
    uint8_t processor_nodes[MOST_SIMULATED_PROCESSORS];
};

extern struct simulation simulation;

/* simulation.c */
uint64_t random_up_to(uint64_t most);

/* scheduler.c */
void scheduler_start(struct thread *first);
void scheduler_add(struct thread *thread);
void scheduler_remove(struct thread *thread);
void scheduler_catch_up(void);
/* Returns whether another thread took the processor. */
bool scheduler_yield(void);
/* Until `awaited`, which may be NULL, is woken, or for `duration_ps`. */
void scheduler_sleep(const void *awaited, uint64_t duration_ps);
/* Returns how many it woke. */
unsigned scheduler_wake(const void *awaited, unsigned most);
/* Also wakes those that sleep on the thread's address. */
__attribute__((__noreturn__)) void scheduler_end_thread(void);
unsigned scheduler_busy_processor_count(void);

/* Advances the current thread's clock, as work or spinning does. */
static inline void spend(uint64_t duration_ps) {
    simulation.cpu_ps += duration_ps;
    simulation.current->cpu_ps += duration_ps;
    if ((simulation.current->time_ps += duration_ps) > simulation.horizon_ps)
        scheduler_catch_up();
}

static inline unsigned node_of_processor(unsigned processor) {
    return simulation.processor_nodes[processor];
}

/* lines.c */
void lines_start(void);

/* memory.c */
void memory_start(void);
size_t memory_resident_bytes(bool at_peak);

/* threads.c */
void threads_start(void);

#endif
