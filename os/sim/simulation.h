/* A simulated machine, on which the real collector runs in an order that a seed fixes.
 *
 * A program is on it if it is compiled with HARROW_SIMULATED, and linked with each FOLDER/sim/NAME.c in place
 * of FOLDER/NAME.c. Its main function is then the first simulated thread. All threads share one real thread,
 * so only one runs at a time, and nothing that they do depends on the real clock.
 *
 *   scheduler.c   which thread runs next, on which processor, and at what time
 *   work.c        how the work that os/work.h counts becomes time
 *   memory.c      caches, memory nodes and page faults
 *   lines.c       cache lines that processors share
 *   switches.c    deschedules threads at awkward places, to find races
 *   fibers.c      stacks, and the switch from one to another
 *
 * A thread that waits in any way but through os/ stops the whole machine. Memory is sequentially consistent
 * here, so a missing fence cannot show. Any simulated thread may enter. */
#ifndef OS_SIM_SIMULATION_H
#define OS_SIM_SIMULATION_H

#include "os/work.h"

enum { MOST_SIMULATED_PROCESSORS = 128 };

/* How threads are descheduled at the places where they meet: see switches.c. */
#define SWITCH_STYLES(X)                                                                                     \
    X(SWITCH_STEADY, "steady")                                                                               \
    X(SWITCH_OFTEN, "often")                                                                                 \
    X(SWITCH_NARROW, "narrow")                                                                               \
    X(SWITCH_LATE, "late")

#define ENUMERATOR(name, text) name,
enum switch_style { SWITCH_STYLES(ENUMERATOR) SWITCH_STYLE_COUNT };
#undef ENUMERATOR

struct simulation_spec {
    unsigned processor_count, node_count; /* neighbouring processors share a node */
    unsigned quota_processors;            /* that a cgroup reports, or 0. It is never enforced */
    uint64_t seed;
    enum switch_style switches;
    uint64_t descheduled_ns; /* if not 0, each thread loses its processor for so long, a tenth of the time */
    uint64_t patience_ns;    /* if not 0, it is fatal to go so long without allocating or collecting */
    double costs_ns[WORK_KIND_COUNT];
};

struct simulation_figures {
    uint64_t digest; /* of the order in which threads ran, when they did, and each collection's record */
    uint64_t shared_writes, line_queue_ns; /* to lines that another processor had; and the waits for those */
    uint64_t remote_bytes;                 /* that came from the memory of another node */
    uint64_t work_counts[2][WORK_KIND_COUNT]; /* outside pauses, and in them */
};

/* One node, steady switches and the fitted costs. */
struct simulation_spec simulation_usual_spec(unsigned processor_count, uint64_t seed);
/* These stay as they are when the costs are fitted again. */
void simulation_use_nominal_costs(struct simulation_spec *spec);
/* Multiplies all costs, or those of page faults alone. */
void simulation_slow_down(struct simulation_spec *spec, double factor);
void simulation_slow_faults_down(struct simulation_spec *spec, double factor);

/* Begins again on that machine. The caller must be the only thread, so there can be no heap. */
void simulation_start(const struct simulation_spec *spec);
/* For a machine that changes speed while it runs. Only the costs are taken. */
void simulation_change_costs(const struct simulation_spec *spec);

const struct simulation_spec *simulation_spec(void);
const struct simulation_figures *simulation_figures(void);
const char *work_kind_name(enum work_kind kind);

/* The nodes form a ring, and what is remote costs as much again for each hop. */
unsigned simulation_hops(unsigned from_node, unsigned to_node);

/* Memory of os/pages.h otherwise lies on the node that first touches its huge page. */
void simulation_place_on_node(void *start, size_t bytes, unsigned node);

/* Confines the calling thread to `count` processors. */
void simulation_bind(unsigned first_processor, unsigned count);

#endif
