/* The workers of one pause, and the phases that they run together.
 *
 * No work belongs to a worker until it claims it, so one that is late or descheduled is not waited for, and
 * the leader alone can finish any phase. The holder of the collection lock leads. */
#ifndef CORE_WORK_TEAM_H
#define CORE_WORK_TEAM_H

#include "core/observe/record.h"
#include "core/work/gang.h"

struct worker {
    _Alignas(UNSHARED_BYTES) struct team *team;
    unsigned index;
    struct worker_record record; /* its own within a phase, as are the next two */
    uint64_t cpu_ns, fault_ns;   /* in the latest phase; and the part of that which went to page faults */
    unsigned claims_from, search_rank, spent_shares; /* see team_claim; its own */

    /* What other workers read. */
    _Alignas(UNSHARED_BYTES) size_t claimed_count; /* of its share of the phase's tasks; atomic */
    bool is_member;
    unsigned share; /* its place in the team, counting by index */
};

typedef void phase_body(struct worker *worker, void *context);

struct team {
    struct gang gang;
    struct places places; /* of the workers */
    struct worker *workers;
    struct worker **members;  /* the leader first, then the nearest */
    unsigned *member_indexes; /* the same */
    unsigned size;            /* 0 between pauses */
    thread_id leader;
    bool is_in_phase;
    phase_body *phase;
    void *context;
    uint64_t phase_started_ns, shared_ns; /* the second: the length of the earlier phases */
    uint64_t offset_ns, fault_ns;         /* see team_clock_ns; what it has left out in this pause */
    struct worker_record *records;        /* of the members of the last team that was dismissed */
};

/* After a failure too, it must be destroyed. */
bool team_create(struct team *team, const struct backend *backend, struct places places);
void team_destroy(struct team *team);

/* Makes the calling thread the leader of the `size` workers nearest to it, and wakes the others. */
void team_form(struct team *team, unsigned size);
void team_dismiss(struct team *team);

/* For what only one thread may do, between phases. */
#define require_leader(team) CHECK((team)->size && !(team)->is_in_phase && (team)->leader == thread_self())

ALWAYS_INLINE bool team_is_parallel(const struct team *team) {
    return team->size > 1;
}

void team_run(struct team *team, phase_body *phase, void *context);

/* For the leader: a clock of the time that its work would take on a quiet machine, in memory that has been
 * touched. It is the leader's processor time, but in a phase it is the busiest worker's, less page faults. */
uint64_t team_clock_ns(const struct team *team);

/* Each worker begins with its own share of the tasks, and goes on with what is left of the nearest ones. So
 * they seldom meet, and in a list that is ordered by place or address most tasks are on their own node. */
bool team_claim(struct worker *worker, size_t count, size_t *task);

/* Once in a phase: runs the following statement for each of the tasks 0 to `count` that this worker claims.
 */
#define for_each_claimed(task, worker, count) for (size_t task; team_claim(worker, count, &(task));)

#endif
