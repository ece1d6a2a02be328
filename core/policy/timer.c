/* See timer.h. */
#include "core/policy/timer.h"

#include "os/arithmetic.h"

enum { QUIET_BYTES_PER_TICK = 256 << 10, QUIET_TICKS_UNTIL_IDLE = 3000 / TICK_MS };

/* A program that allocates less than this part of its heap in a tick is slow: its budgets would take minutes
 * to find the garbage of a burst. It has had one if the heap has grown by the second part. */
enum { HEAP_PER_SLOW_TICK = 128, HEAP_PER_BURST = 3 };

/* A smaller heap is not worth waking up for. */
enum { MIN_IDLE_COLLECTED_BYTES = 32 << 20 };

/* A collection is repeated once this part of the heap has been allocated anew. */
enum { IDLE_CHURN_DIVISOR = 4, LOAD_CHURN_DIVISOR = 16 };

/* Under load, gen2 collections take at most a tenth of the time. */
enum { LOAD_REST_FACTOR = 10 };

/* An idle program can still drop references, so it is looked at again, for at most 0.2% of the time. */
static const uint64_t idle_repeat_ns = 120e9;
enum { IDLE_REST_FACTOR = 500 };

static enum timer_task choose_collection(const struct timer_history *history,
                                         const struct tick_sample *sample, const struct tuning *tuning) {
    size_t new_bytes = sample->allocated_bytes - history->allocated_at_collection_bytes;
    uint64_t rested_ns = sample->now_ns - sample->old_collected_ns;
    if (sample->allocated_bytes < history->allocated_at_collection_bytes)
        return TIMER_NONE; /* threads gave back what they had reserved */
    if (sample->memory_load_percent >= tuning->high_memory_percent &&
        new_bytes > sample->committed_bytes / LOAD_CHURN_DIVISOR &&
        rested_ns >= LOAD_REST_FACTOR * sample->old_duration_ns)
        return TIMER_COLLECT_FOR_LOAD;
    if (history->slow_ticks < QUIET_TICKS_UNTIL_IDLE || sample->committed_bytes < MIN_IDLE_COLLECTED_BYTES ||
        tuning->retain_vm || tuning->latency_mode == LATENCY_LOW)
        return TIMER_NONE;
    bool is_overdue = rested_ns >= idle_repeat_ns && rested_ns >= IDLE_REST_FACTOR * sample->old_duration_ns;
    bool has_churned = new_bytes >= sample->committed_bytes / IDLE_CHURN_DIVISOR;
    bool has_had_burst =
        !history->is_settling &&
        sample->committed_bytes >= history->settled_bytes + history->settled_bytes / HEAP_PER_BURST;
    return is_overdue || (history->quiet_ticks < QUIET_TICKS_UNTIL_IDLE ? has_had_burst : has_churned)
               ? TIMER_COLLECT_IDLE
               : TIMER_NONE;
}

static unsigned counted_on(unsigned ticks, bool goes_on) {
    return goes_on ? (unsigned)smaller(ticks + 1, QUIET_TICKS_UNTIL_IDLE) : 0;
}

static void note_sample(struct timer_history *history, const struct tick_sample *sample) {
    size_t new_bytes = excess(sample->allocated_bytes, history->allocated_bytes);
    history->allocated_bytes = sample->allocated_bytes;
    history->quiet_ticks = counted_on(history->quiet_ticks, new_bytes < QUIET_BYTES_PER_TICK);
    history->slow_ticks =
        counted_on(history->slow_ticks,
                   new_bytes < larger(QUIET_BYTES_PER_TICK, sample->committed_bytes / HEAP_PER_SLOW_TICK));
    history->settled_bytes = smaller(history->settled_bytes, sample->committed_bytes);
}

enum timer_task choose_timer_task(struct timer_history *history, const struct tick_sample *sample,
                                  const struct tuning *tuning) {
    note_sample(history, sample);

    enum timer_task collection = choose_collection(history, sample, tuning);
    if (collection != TIMER_NONE || sample->allocated_bytes < history->allocated_at_collection_bytes)
        history->allocated_at_collection_bytes = sample->allocated_bytes;
    if (collection == TIMER_COLLECT_IDLE)
        history->settled_bytes = sample->committed_bytes, history->is_settling = true;
    if (collection != TIMER_NONE)
        return collection;
    bool has_settled = history->is_settling && !sample->has_cycle;
    history->is_settling &= !has_settled;
    if (has_settled || sample->memory_load_percent >= tuning->high_memory_percent)
        return TIMER_TRIM_ALL;
    if (tuning->retain_vm)
        return TIMER_NONE;
    return history->quiet_ticks == QUIET_TICKS_UNTIL_IDLE ? TIMER_TRIM_ALL : TIMER_TRIM_STALE;
}

/* Memory that survived earlier collections is probably in use, so the bar rises with it. */
bool pressure_calls_for_collection(size_t added_bytes, size_t total_bytes, size_t gen2_budget_bytes) {
    return added_bytes >= gen2_budget_bytes && added_bytes >= total_bytes / 4;
}
