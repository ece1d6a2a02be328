/* See pacer.h. */
#include "core/policy/pacer.h"

#include "os/arithmetic.h"

#include <math.h>

/* Gen2 is collected in one pause if that would take this much of the goal with all of it alive. */
static const double blocking_pause_share = 0.75;

static const double head_start_margin = 1.25;

/* The program may be this part of the headroom ahead of the markers for free. Once it is a further part
 * ahead, it pays what its bytes cost; and beyond, with the square of its lead. That holds it even if the cost
 * of the work was much underestimated. */
static const double free_lead_share = 0.15, full_price_lead_share = 0.25;

/* Sweeping and logging are cheap beside marking, and every byte that enters before they end adds to the peak.
 */
static const double sweep_headroom_share = 0.125;

/* An assist may come straight before a pause, and the thread then feels both. */
static const double assist_pause_share = 0.2;
/* Zeroing takes about this long, so a large allocation is not made noticeably worse by a few times as much.
 */
static const double zeroing_ns_per_byte = 0.25, assist_per_zeroing = 4;

/* The rest of the goal is for weak references, which cannot be cut short. */
static const double finish_pause_share = 0.7, least_finish_share = 0.25;

/* A log takes 8 bytes a card, so the largest takes half of the region that it helps to free. */
enum { MIN_REGION_CARDS = 2 << 10, MAX_REGION_CARDS = 32 << 10 };

/* Long enough for every thread to wake and get something done. */
enum { LEAST_REST_NS = NS_PER_MS };

/* A compaction step logs for at most the first share of the goal. It then copies for the second, less what
 * the young generations need, but for at least the third. */
static const double logging_pause_share = 0.4, step_pause_share = 0.5;
static const double least_step_share = 0.2;

/* Each is about a quarter of a millisecond's work in the final pause. */
enum { FEW_PAGES = 128, FRUITFUL_PASS_BYTES = 1 << 20 };
enum { USUAL_PAGE_NS = 250 * NS_PER_US / FEW_PAGES };
/* A program can dirty pages faster than they are scanned, so the passes and the attempts must end somehow. */
enum { MAX_IDLE_PASSES = 3, MAX_FAILED_PAUSES = 3 };

/* Written pages may take this much of the final pause. A toll lets the program allocate a quarter as much in
 * the next pass. One that writes without allocating cannot be slowed, so these passes must end too. */
static const double pages_pause_share = 0.3;
enum { SHRINKING_PER_PASS = 4, MAX_TOLLED_PASSES = 8, TOLL_PER_SPAN_NS = 200 * NS_PER_US };

bool pacer_pass_was_fruitful(size_t marked_bytes) {
    return marked_bytes >= FRUITFUL_PASS_BYTES;
}

bool pacer_wants_another_pass(size_t dirty_pages, unsigned idle_passes) {
    return dirty_pages > FEW_PAGES && idle_passes < MAX_IDLE_PASSES;
}

bool pacer_needs_toll(const struct tuning *tuning, const struct pass *pass) {
    return (double)pass->page_ns > (double)pacer_pause_goal_ns(tuning) * pages_pause_share &&
           pass->idle_passes < MAX_TOLLED_PASSES;
}

uint64_t pacer_toll_ns_per_kib(const struct pass *pass) {
    return pass->page_ns * SHRINKING_PER_PASS / (pass->allocated_bytes / 1024 + 1);
}

size_t pacer_span_limit_bytes(uint64_t toll_ns_per_kib) {
    return toll_ns_per_kib ? larger(TOLL_PER_SPAN_NS / toll_ns_per_kib, 1) * 1024 : SIZE_MAX;
}

bool pacer_may_give_up_again(unsigned failed_pauses) {
    return failed_pauses < MAX_FAILED_PAUSES;
}

uint64_t pacer_pause_goal_ns(const struct tuning *tuning) {
    return tuning->pause_goal_ns ? tuning->pause_goal_ns : DEFAULT_PAUSE_GOAL_NS;
}

bool background_is_worthwhile(const struct tuning *tuning, const struct budgets *budgets,
                              size_t traceable_bytes) {
    if (tuning->latency_mode != LATENCY_INTERACTIVE)
        return tuning->latency_mode != LATENCY_BATCH;
    return (double)traceable_bytes * budgets->mark_ns_per_byte >
           (double)pacer_pause_goal_ns(tuning) * blocking_pause_share;
}

/* It rises at once and falls slowly, so that a bursty program stays provided for. */
size_t pacer_head_start_bytes(size_t previous_head_start_bytes, size_t entered_while_marking_bytes) {
    double needed_bytes = (double)entered_while_marking_bytes * head_start_margin;
    return (size_t)fmax(needed_bytes, ((double)previous_head_start_bytes * 3 + needed_bytes) / 4);
}

/* Cycles back to back would only take the processor from a program that has to be slowed anyway. */
size_t pacer_trigger_bytes(size_t budget_bytes, size_t head_start_bytes) {
    return head_start_bytes < budget_bytes / 4 * 3 ? budget_bytes - head_start_bytes : budget_bytes / 4;
}

/* A cycle that starts late overruns the budget by a half rather than stop the program. */
size_t pacer_headroom_bytes(size_t budget_bytes, size_t entered_bytes) {
    return entered_bytes < budget_bytes / 2 ? budget_bytes - entered_bytes : budget_bytes / 2 + 1;
}

size_t pacer_sweep_headroom_bytes(size_t budget_bytes) {
    return (size_t)((double)budget_bytes * sweep_headroom_share) + 1;
}

/* 1 is the full price. */
static double excess_lead(const struct race *race) {
    double lead = (double)race->entered_bytes / (double)race->headroom_bytes - race->progress;
    return fmax(lead - free_lead_share, 0) / full_price_lead_share;
}

uint64_t pacer_assist_ns(const struct race *race, size_t added_bytes) {
    double lead = excess_lead(race),
           cost_ns = race->expected_ns * (double)added_bytes / (double)race->headroom_bytes;
    return (uint64_t)fmin(lead * lead * cost_ns, NS_PER_S);
}

bool pacer_assist_must_wait(const struct race *race) {
    return excess_lead(race) >= 1;
}

/* A goal that the user set comes before memory. */
static bool is_promised(const struct tuning *tuning) {
    return tuning->is_goal_asked_for && tuning->pause_goal_ns;
}

/* The default goal yields in proportion to the object, and the more so the further the program is ahead. */
uint64_t pacer_assist_slice_ns(const struct tuning *tuning, const struct race *race, size_t bytes) {
    double slice_ns = (double)pacer_pause_goal_ns(tuning) * assist_pause_share;
    return (uint64_t)(is_promised(tuning)
                          ? slice_ns
                          : fmax(slice_ns, (double)bytes * zeroing_ns_per_byte * assist_per_zeroing *
                                               fmax(excess_lead(race), 1)));
}

uint64_t pacer_finalizer_wait_ns(const struct tuning *tuning, double lag) {
    double slice_ns = (double)pacer_pause_goal_ns(tuning) * assist_pause_share;
    return (uint64_t)(is_promised(tuning) ? slice_ns : slice_ns * fmax(lag * lag, 1));
}

uint64_t pacer_finish_deadline_ns(const struct tuning *tuning, uint64_t started_ns, uint64_t now_ns) {
    double goal_ns = (double)pacer_pause_goal_ns(tuning);
    return larger(started_ns + (uint64_t)(goal_ns * finish_pause_share),
                  now_ns + (uint64_t)(goal_ns * least_finish_share));
}

uint64_t pacer_logging_ns(const struct tuning *tuning) {
    return (uint64_t)((double)pacer_pause_goal_ns(tuning) * logging_pause_share);
}

bool pacer_pages_outrun_logging(const struct tuning *tuning, size_t page_count) {
    return page_count > larger(pacer_logging_ns(tuning) / USUAL_PAGE_NS, FEW_PAGES);
}

size_t pacer_region_card_limit(const struct tuning *tuning, const struct budgets *budgets) {
    return smaller(larger(pacer_step_bytes(tuning, budgets, 0) / BYTES_PER_CARD, MIN_REGION_CARDS),
                   MAX_REGION_CARDS);
}

/* So the cycle's pauses take at most half of the time. */
uint64_t pacer_rest_ns(uint64_t pause_ns) {
    return larger(pause_ns, LEAST_REST_NS);
}

size_t pacer_step_bytes(const struct tuning *tuning, const struct budgets *budgets, size_t young_bytes) {
    double goal_ns = (double)pacer_pause_goal_ns(tuning);
    double left_ns = goal_ns * step_pause_share - (double)young_bytes * budgets->costs.ns_per_byte;
    return (size_t)(fmax(left_ns, goal_ns * least_step_share) / budgets->step_ns_per_byte);
}
