/* A cycle: a collection of gen2 that runs beside the program, in short steps that any thread can take.
 *
 *  1. A pause moves the young survivors to gen2 and takes the roots. From now on what enters gen2 is born
 *     marked, a young survivor shades what it refers to in gen2, and the write watch is on.
 *  2. MARKING: steps sift the handles and trace gen2. Young collections happen between steps.
 *  3. REVISITING: steps scan the written pages and sift the changed handles, pass after pass, until few
 *     pages are left. A program that writes them too fast for that is slowed. They also follow chains of
 *     ephemerons (waiters.h).
 *  4. FINISHING: a pause collects gen1, takes the roots and the written pages again, finishes the trace, and
 *     traces what finalizers will need (revival.h). If that takes too long it gives up, and the cycle goes
 *     back to 2. Otherwise it settles weak handles and finalization, and the marks become the starts.
 *  5. SWEEPING: steps free and reopen regions, and set the sparse ones aside. That completes the collection.
 *  6. LOGGING: if emptying the sparse regions pays, steps scan gen2 for the references into them, and then
 *     the written pages as in 3.
 *  7. COMPACTING: pauses empty those regions, a few at a time. Each first logs the pages written since.
 *
 * No object is lost, because a reference that no step has seen must be in a root, in a handle of
 * SET_FOR_CYCLE, in a young object or on a written page; and the pause of 4 looks at all four with the
 * program stopped. docs/background.md explains why that pause is needed.
 *
 * The cycle supplies phases, and the driver runs the pauses. Steps are in steps.h. Everything here is for the
 * holder of the collection lock, who has parked the markers. */
#ifndef CORE_BACKGROUND_CYCLE_H
#define CORE_BACKGROUND_CYCLE_H

#include "core/background/sparse.h"
#include "core/background/tasks.h"
#include "core/trace/trace.h"
#include "core/work/markers.h"

/* How far one arena's large space is swept. */
struct large_sweep {
    bool is_claimed, is_pending;  /* atomic */
    struct large_block *position; /* its claimant's */
};

/* Its state is space->cycle_state. Steps read the fields, and write only those that say so. */
struct cycle {
    struct space *space;
    struct trace marking, revival;
    struct step_gate gate;
    bool can_fence; /* without that, written pages are scanned only in pauses */

    struct region_tasks tasks;     /* of this stage */
    struct handle_sifting sifting; /* the same */
    struct large_sweep *large_sweeps;
    struct sparse_queue sparse;
    double waste; /* see fullness.h; the driver renews it for each compaction step */

    size_t marked_before_pass_bytes;
    unsigned idle_passes, failed_pauses; /* since the stage began, or a compaction step last got on */
    unsigned outrun_steps; /* of this compaction: had no deadline, and found too many pages for it */
    size_t allocated_before_pass_bytes;
    uint64_t toll_ns_per_kib;                   /* see pacer.h; atomic */
    bool is_scanning_all;                       /* while logging: every page, and not just the written ones */
    _Alignas(UNSHARED_BYTES) size_t pass_pages; /* steps add to this and the rest; atomic */
    uint64_t pass_ns;                           /* spent on those */

    uint64_t work_ns, tracing_ns; /* the second leaves out what only a cycle has to do */
};

/* `places` are the tracers'. After a failure too, it must be destroyed. */
bool cycle_create(struct cycle *cycle, struct trace_scope scope, struct places places, size_t work_capacity);
void cycle_destroy(struct cycle *cycle);

/* Ends the process unless the fields agree with the state. */
void cycle_check(const struct cycle *cycle);

/* False once the passes over written pages are meant to die down, or if they can only be made in pauses. The
 * markers need not be parked. */
bool cycle_takes_written_pages(const struct cycle *cycle);

/* ---- In a pause, for the leader ---- */

/* After whole regions were set as written, which the pass under way may miss. */
void cycle_note_written_regions(struct cycle *cycle, size_t count);

/* In every pause that collects. */
void cycle_end_pause(struct cycle *cycle);

/* After the first pause's young collection. */
void cycle_begin_marking(struct cycle *cycle, size_t work_capacity);

/* In the first and the final pause: opens the marking trace, and shades what the roots refer to. */
void cycle_take_roots(struct cycle *cycle);

/* Before every young collection's trace: has it keep the cycle informed. */
void cycle_listen_to(struct cycle *cycle, struct trace *young);

/* After the final pause's young collection, with the marking trace open: traces all that weak_settle needs.
 * Returns false, and goes back to marking, if that takes too long. */
bool cycle_finish_trace(struct cycle *cycle, uint64_t deadline_ns);

/* Once weak references are settled. Nobody may be copying into gen2. */
void cycle_begin_sweeping(struct cycle *cycle, double waste);

/* Before a compaction step's young collection: logs the written pages. If that takes too long it returns
 * false, and the cycle goes back to logging. After a few such steps the next has no deadline, so every
 * compaction empties something. */
bool cycle_log_for_step(struct cycle *cycle, const struct tuning *tuning);

/* If that succeeded; and after the young collection in any case. */
struct sparse_batch cycle_take_batch(struct cycle *cycle, const struct tuning *tuning, size_t wanted_bytes);
void cycle_end_batch(struct cycle *cycle);

/* For a full collection, or when the program is gone. The first leaves the cycle idle, from any state but
 * sweeping; the second does all of the sweep that is left. */
void cycle_abandon(struct cycle *cycle);
void cycle_sweep_the_rest(struct cycle *cycle);

/* ---- Between pauses, once a stage has no work left ---- */

/* Starts the next pass or stage, if that needs nothing from the driver. Returns false if it does: the state
 * is then FINISHING or COMPACTING, which want a pause, or SWEEPING, which wants cycle_end_sweeping. */
bool cycle_advance(struct cycle *cycle, const struct tuning *tuning);

/* Goes on to compact, or becomes idle. */
void cycle_end_sweeping(struct cycle *cycle, const struct sparse_choice *choice);

#endif
