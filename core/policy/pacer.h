/* Paces a cycle: whether to run one, when to start it, how much the program must help, and how much to
 * compact in one step. Pure functions. */
#ifndef CORE_POLICY_PACER_H
#define CORE_POLICY_PACER_H

#include "core/policy/budgets.h"

/* A full collection takes about so many times as long if it compacts gen2. */
enum { COMPACTING_PER_MARKING = 4 };

/* False where a blocking collection would be short, or the latency mode asks for one. */
bool background_is_worthwhile(const struct tuning *tuning, const struct budgets *budgets,
                              size_t traceable_bytes);

/* How far ahead of gen2's budget to start the next cycle, given what entered gen2 while the last one marked.
 */
size_t pacer_head_start_bytes(size_t previous_head_start_bytes, size_t entered_while_marking_bytes);

/* What may enter gen2 before the next cycle starts. */
size_t pacer_trigger_bytes(size_t budget_bytes, size_t head_start_bytes);

/* What may enter gen2 before marking ends; and, once it has, before the sparse regions are ready to be
 * emptied. */
size_t pacer_headroom_bytes(size_t budget_bytes, size_t entered_bytes);
size_t pacer_sweep_headroom_bytes(size_t budget_bytes);

/* The cycle's work against the program's allocation, for marking or for what follows it. */
struct race {
    size_t headroom_bytes, entered_bytes; /* into gen2: what may, and what has */
    double expected_ns;                   /* of work in all */
    double progress;                      /* of that work, 0 to 1 */
};

/* How long a thread must work on the cycle for adding so much to gen2. It is 0 while the markers keep up. */
uint64_t pacer_assist_ns(const struct race *race, size_t added_bytes);

/* Whether a thread that owes work, and finds none that it can take, should wait for the markers instead. */
bool pacer_assist_must_wait(const struct race *race);

/* The longest that one allocation of `bytes` may be held for that. */
uint64_t pacer_assist_slice_ns(const struct tuning *tuning, const struct race *race, size_t bytes);

/* The same for waiting on finalizers, which are `lag` times as many as it should take to catch up. */
uint64_t pacer_finalizer_wait_ns(const struct tuning *tuning, double lag);

/* The live bytes to move in one compaction step, which also traces `young_bytes` of expected survivors. */
size_t pacer_step_bytes(const struct tuning *tuning, const struct budgets *budgets, size_t young_bytes);

/* How long a step may spend on logging the written pages, before it moves anything. */
uint64_t pacer_logging_ns(const struct tuning *tuning);

/* Whether so many would take that long even on a machine that is neither slow nor busy. */
bool pacer_pages_outrun_logging(const struct tuning *tuning, size_t page_count);

/* The most cards that a step can afford to scan for one region. */
size_t pacer_region_card_limit(const struct tuning *tuning, const struct budgets *budgets);

/* How long the program runs, after a pause, before a cycle may ask for another. */
uint64_t pacer_rest_ns(uint64_t pause_ns);

/* Passes over the written pages go on while they find much to mark, and a few times more while they find many
 * pages. `idle_passes` counts those that were not fruitful. */
bool pacer_pass_was_fruitful(size_t marked_bytes);
bool pacer_wants_another_pass(size_t dirty_pages, unsigned idle_passes);

/* One pass over the written pages. */
struct pass {
    uint64_t page_ns;       /* that scanning them took */
    size_t allocated_bytes; /* meanwhile */
    unsigned idle_passes;   /* so far */
};

/* A program can write pages faster than they are scanned, and the final pause would then have to scan most of
 * gen2. So when passes find nothing new and stay too long for a pause, allocation pays a toll in steps. Each
 * pass then sees a fraction of the stores of the one before. */
bool pacer_needs_toll(const struct tuning *tuning, const struct pass *pass);
uint64_t pacer_toll_ns_per_kib(const struct pass *pass);

/* The longest span whose toll is a short assist. */
size_t pacer_span_limit_bytes(uint64_t toll_ns_per_kib);

/* When a final pause that began at `started_ns`, and has come to the marking at `now_ns`, should give up. */
uint64_t pacer_finish_deadline_ns(const struct tuning *tuning, uint64_t started_ns, uint64_t now_ns);
bool pacer_may_give_up_again(unsigned failed_pauses);

/* What background work is cut to, even where the budgets have no goal to meet. */
uint64_t pacer_pause_goal_ns(const struct tuning *tuning);

#endif
