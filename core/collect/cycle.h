/* A background collection of gen2, as a machine that is advanced in short steps. There is one heap.
 *
 *  1. A pause collects gen1 and takes the roots. From now on what enters gen2 is born marked, a young
 * survivor shades what it refers to in gen2, and the write watch is on.
 *  2. Marking: the marker traces gen2 beside the program. Young collections happen between its steps.
 *  3. Revisiting: it scans the written pages again, pass after pass, until few are left.
 *  4. A pause scans those, collects gen1, takes the roots again and finishes the trace. If that takes too
 * long it gives up, and the cycle goes back to 2. Otherwise it settles weak handles and finalization, and the
 *     marks become the starts.
 *  5. Sweeping frees and reopens regions beside the program. The collection is then complete.
 *  6. Repairing empties sparse regions in pauses of their own (repair.h).
 *
 * No object is lost, because a reference that the marker has not seen must be in a root, in a young object or
 * on a written page; and step 4 looks at all three with the program stopped.
 *
 * For the holder of the collection lock, who must not be a running thread of the program. */
#ifndef CORE_COLLECT_CYCLE_H
#define CORE_COLLECT_CYCLE_H

#include "core/collect/repair.h"

enum cycle_state {
    CYCLE_IDLE,
    CYCLE_MARKING,
    CYCLE_REVISITING,
    CYCLE_FINISHING,
    CYCLE_SWEEPING,
    CYCLE_REPAIRING
};

/* For threads that allocate. Atomic. */
struct cycle_progress {
    size_t runway_bytes; /* 0 unless marking is under way */
    size_t entered_at_start_bytes;
    size_t expected_bytes, marked_bytes;
};

struct cycle {
    struct worker marker;
    struct collector *collector;
    enum cycle_state state;
    struct request request;
    struct collection_record record;
    struct old_outcome outcome;
    struct cycle_progress progress;
    uint64_t started_ns, sweep_started_ns, throttled_before_ns;
    bool is_watching;
    bool can_fence; /* without that, written pages are scanned only in pauses */

    struct watch_pass pass;
    size_t marked_before_pass_bytes;
    unsigned passes, idle_passes, failed_finishes;

    struct region_list regions; /* to sweep; those kept for repair gather at its front */
    size_t swept_count, sparse_count;
    struct large_block *large_position;
    bool large_is_swept;
    struct repair_queue repairs;
};

/* Becomes collector->cycle. */
void cycle_init(struct cycle *cycle, struct collector *collector);

/* The first pause. The cycle must be idle or repairing. */
enum outcome cycle_start(struct cycle *cycle, const struct request *request);

/* Does a tenth of a millisecond's work, or one pause. Returns how long to let the program run before the
 * next. */
uint64_t cycle_step(struct cycle *cycle);

/* In the pause of a full collection, or when the program is gone: drops the marks or finishes the sweep, and
 * leaves the cycle idle. Returns a record to publish, or NULL. */
const struct collection_record *cycle_cut_short(struct cycle *cycle);

/* Tenured regions count as written. Once passes over written pages have begun, more of them could lengthen a
 * pause or keep a pass from ending. */
bool cycle_allows_tenuring(const struct cycle *cycle);

/* In any pause, since only there can the host switch its barrier. */
void cycle_stop_watching_if_idle(struct cycle *cycle);

#endif
