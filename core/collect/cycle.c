/* See cycle.h. */
#include "core/collect/cycle.h"

#include "core/collect/copy_buffers.h"
#include "core/collect/full.h"
#include "core/collect/mark.h"
#include "core/collect/pause.h"
#include "core/collect/remembered.h"
#include "core/collect/verify.h"
#include "core/collect/weak.h"
#include "core/collect/young.h"
#include "core/heap/large.h"
#include "core/policy/compaction.h"
#include "core/policy/pacer.h"

enum { OBJECTS_PER_STEP = 4096, REGIONS_PER_STEP = 32, LARGE_BLOCKS_PER_STEP = 128 };

/* Revisiting ends when a pass finds few pages, or when passes have stopped finding much to mark. */
enum { FEW_PAGES = 128, MAX_IDLE_PASSES = 3, FRUITFUL_PASS_BYTES = 1 << 20, MAX_FAILED_FINISHES = 3 };

static const uint64_t rest_after_failed_stop_ns = 500 * (uint64_t)NS_PER_MS;

void cycle_init(struct cycle *cycle, struct collector *collector) {
    *cycle = (struct cycle){.collector = collector, .can_fence = process_fence_register()};
    cycle->marker.collector = collector;
    cycle->marker.heap = collector->heaps;
    cycle->regions.regions = collector->cycle_regions;
    work_stack_init(&cycle->marker.stack, collector->marker_stack, collector->work_capacity);
    collector->cycle = cycle;
}

static void set_watching(struct cycle *cycle, bool is_watching) {
    const struct host *host = &cycle->collector->host;
    if (cycle->is_watching != is_watching)
        host->watch_writes(host->self, is_watching);
    cycle->is_watching = is_watching;
}

void cycle_stop_watching_if_idle(struct cycle *cycle) {
    if (cycle->state == CYCLE_IDLE)
        set_watching(cycle, false);
}

static void set_marking(struct cycle *cycle, bool is_marking) {
    cycle->collector->marker = is_marking ? &cycle->marker : NULL;
    cycle->collector->space.born_marked = is_marking;
    if (!is_marking)
        store_relaxed(&cycle->progress.runway_bytes, 0);
}

static void set_collecting(struct collector *collector, bool is_collecting) {
    store_relaxed(&collector->old_is_being_collected, is_collecting);
    collector_set_budgets(collector, collector->budgets);
}

/* ---- The first pause ---- */

static void take_roots(struct cycle *cycle) {
    struct collector *collector = cycle->collector;
    team_form_alone(collector, &cycle->marker);
    pause_trace_begins(collector, &marking_tracer, GEN2);
    team_run(collector, mark_roots);
    pause_phase_done(collector, PHASE_ROOTS);
}

/* A region that is copied into cannot be tracked, so the buffers start afresh. */
static void track_gen2(struct collector *collector) {
    copy_buffers_drop(collector, GEN2);
    for_each_region(region, &collector->space) {
        if (region_area(region) == AREA_GEN2)
            remembered_track(&collector->space, region);
    }
    collector->tracks_incoming = true;
}

static void start_pacing(struct cycle *cycle) {
    const struct collector *collector = cycle->collector;
    struct cycle_progress *progress = &cycle->progress;
    size_t entered_bytes = load_relaxed(&collector->entered_bytes[GEN2]);
    struct heap_sizes sizes = collector_sizes(collector);
    cycle->marker.record = (struct worker_record){0};
    cycle->throttled_before_ns = load_relaxed(&collector->throttle_ns);
    store_relaxed(&progress->entered_at_start_bytes, entered_bytes);
    store_relaxed(&progress->expected_bytes, old_bytes(&sizes));
    store_relaxed(&progress->marked_bytes, 0);
    store_relaxed(&progress->runway_bytes, pacer_runway_bytes(collector->budgets.bytes[GEN2], entered_bytes));
}

enum outcome cycle_start(struct cycle *cycle, const struct request *request) {
    struct collector *collector = cycle->collector;
    repair_give_up(collector, &cycle->repairs);
    cycle->state = CYCLE_IDLE;
    cycle->record = (struct collection_record){.background = true};
    if (!pause_begin(collector, request, &cycle->record))
        return OUTCOME_SKIPPED;
    cycle->state = CYCLE_MARKING;
    cycle->request = *request;
    cycle->started_ns = collector->collection.phase_started_ns;
    cycle->passes = cycle->idle_passes = cycle->failed_finishes = 0;
    work_stack_init(&cycle->marker.stack, collector->marker_stack, collector->work_capacity);
    set_collecting(collector, true);
    set_marking(cycle, true);
    set_watching(cycle, true);
    track_gen2(collector);
    collect_young(collector, GEN1, NULL, 0);
    take_roots(cycle);
    pause_trace_ends(collector);
    start_pacing(cycle);
    pause_close(collector);
    pause_resume(collector);
    return OUTCOME_COLLECTED;
}

/* ---- Marking beside the program ---- */

static size_t count_marked_bytes(struct cycle *cycle) {
    tally_flush(&cycle->marker);
    store_relaxed(&cycle->progress.marked_bytes, cycle->marker.record.traced_bytes);
    return cycle->marker.record.traced_bytes;
}

static bool mark_some(struct cycle *cycle) {
    if (work_is_empty(&cycle->marker.stack))
        return false;
    mark_step(&cycle->marker, OBJECTS_PER_STEP);
    count_marked_bytes(cycle);
    return true;
}

static void begin_pass(struct cycle *cycle) {
    cycle->passes++;
    cycle->state = cycle->can_fence ? CYCLE_REVISITING : CYCLE_FINISHING;
    cycle->pass = (struct watch_pass){0};
    cycle->marked_before_pass_bytes = count_marked_bytes(cycle);
}

bool cycle_allows_tenuring(const struct cycle *cycle) {
    return cycle->collector->marker ? cycle->can_fence && cycle->passes == 0
                                    : !cycle->collector->tracks_incoming;
}

static void revisit_some(struct cycle *cycle) {
    if (watch_pass_step(&cycle->pass, &cycle->marker, mark_revisit, true))
        return;
    bool was_fruitful = count_marked_bytes(cycle) - cycle->marked_before_pass_bytes >= FRUITFUL_PASS_BYTES;
    cycle->idle_passes += !was_fruitful;
    bool is_enough =
        !was_fruitful && (cycle->pass.dirty_pages <= FEW_PAGES || cycle->idle_passes >= MAX_IDLE_PASSES);
    cycle->state = is_enough ? CYCLE_FINISHING : CYCLE_MARKING;
}

/* ---- The final pause ---- */

/* Returns false if the time ran out. */
static bool finish_trace(struct cycle *cycle) {
    struct collector *collector = cycle->collector;
    uint64_t deadline_ns =
        collector->collection.phase_started_ns + pacer_pause_goal_ns(&collector->tuning) / 2;
    while (cycle->failed_finishes < MAX_FAILED_FINISHES && mark_step(&cycle->marker, OBJECTS_PER_STEP))
        if (now_ns() > deadline_ns)
            return false;
    /* What overflowed the stack outside this trace was left on written pages. */
    watch_scan_all(&cycle->marker, mark_revisit);
    trace_alone(&cycle->marker, &marking_tracer);
    return true;
}

/* The young generations were not marked, so they take their starts along. */
static void adopt_marks(struct cycle *cycle) {
    struct space *space = &cycle->collector->space;
    old_close_regions(cycle->collector);
    space_adopt_marks(space);
    cycle->regions.count = cycle->swept_count = cycle->sparse_count = 0;
    cycle->large_position = NULL;
    cycle->large_is_swept = false;
    for_each_region(region, space) {
        enum area area = region_area(region);
        if (area == AREA_GEN2 || area == AREA_PINNED) {
            region_list_add(&cycle->regions, region);
        } else if (area != AREA_LARGE && region->live_bytes) {
            bitmap_copy_blocks(space->map.starts, space->map.marks, region_start(space, region),
                               REGION_BYTES);
            bitmap_clear_blocks(space->map.marks, region_start(space, region), REGION_BYTES);
        }
    }
}

static void end_marking(struct cycle *cycle) {
    struct collector *collector = cycle->collector;
    uint64_t now = now_ns();
    size_t entered_bytes = exchange_ordered(&collector->entered_bytes[GEN2], 0);
    struct heap_sizes sizes = collector_sizes(collector);
    set_marking(cycle, false);
    adopt_marks(cycle);
    collector->old_lead_bytes =
        pacer_lead_bytes(collector->old_lead_bytes, entered_bytes - cycle->progress.entered_at_start_bytes);
    cycle->outcome =
        (struct old_outcome){.condemned_bytes = old_bytes(&sizes),
                             .entered_bytes = entered_bytes,
                             .interval_ns = now - collector->old_collected_ns,
                             .collect_ns = now - cycle->started_ns,
                             .background = true,
                             .born_marked_bytes = entered_bytes - cycle->progress.entered_at_start_bytes};
    cycle->record.background_mark_ns = cycle->outcome.collect_ns;
    cycle->sweep_started_ns = collector->old_collected_ns = now;
    cycle->state = CYCLE_SWEEPING;
}

static void add_second_pause(struct collection_record *record, const struct collection_record *second) {
    record->pauses[record->pause_count++] = second->pauses[0];
    record->serial_ns += second->serial_ns;
    record->compacted |= second->compacted;
    record->pinned_objects = second->pinned_objects;
    record->dirty_cards += second->dirty_cards;
    for (enum generation generation = GEN0; generation < GEN2; generation++) {
        record->condemned_bytes[generation] += second->condemned_bytes[generation];
        record->survived_bytes[generation] += second->survived_bytes[generation];
    }
}

/* A cycle that the timer started does not wait for threads, until the program has used up the runway. */
static bool can_be_put_off(const struct cycle *cycle) {
    size_t entered_bytes = load_relaxed(&cycle->collector->entered_bytes[GEN2]);
    return cycle->request.impatient &&
           entered_bytes - cycle->progress.entered_at_start_bytes < cycle->progress.runway_bytes;
}

/* An attempt that gives up has still collected gen1, and is recorded as that. Pages come before the young
 * collection, which would add the stale dirt of the regions that it promotes. */
static uint64_t try_to_finish(struct cycle *cycle) {
    struct collector *collector = cycle->collector;
    struct request request = {GEN1, cycle->request.reason, .impatient = can_be_put_off(cycle)};
    struct collection_record record = {0};
    if (!pause_begin(collector, &request, &record))
        return rest_after_failed_stop_ns;
    watch_scan_all(&cycle->marker, mark_revisit);
    pause_phase_done(collector, PHASE_MARK);
    collect_young(collector, GEN1, NULL, 0);
    take_roots(cycle);
    bool is_finished = finish_trace(cycle);
    pause_phase_done(collector, PHASE_MARK);
    if (is_finished) {
        weak_settle(collector);
        pause_phase_done(collector, PHASE_WEAK);
    }
    pause_trace_ends(collector);
    if (is_finished && collector->verify) {
        verify_marking(collector);
        pause_phase_done(collector, PHASE_VERIFY);
    }
    if (is_finished)
        end_marking(cycle);
    pause_close(collector);
    if (is_finished) {
        add_second_pause(&cycle->record, &record);
        pause_resume(collector);
        return 0;
    }
    cycle->failed_finishes++;
    cycle->state = CYCLE_MARKING;
    record_complete(collector, &record);
    pause_resume(collector);
    record_publish(collector, &record);
    return 0;
}

/* ---- Sweeping ---- */

static void sweep_region(struct cycle *cycle, struct region *region, unsigned thrift) {
    struct space *space = &cycle->collector->space;
    if (region->traced_bytes && is_tracked(space, (void *)region_start(space, region)) &&
        region_needs_repair((double)region->traced_bytes / REGION_BYTES, thrift)) {
        old_sweep_region(space, region);
        cycle->regions.regions[cycle->sparse_count++] = region;
        return;
    }
    remembered_untrack(space, region);
    if (old_sweep_region(space, region))
        old_reopen_region(space, region);
}

/* Returns false when all is swept. */
static bool sweep_some(struct cycle *cycle) {
    struct space *space = &cycle->collector->space;
    if (!cycle->large_is_swept) {
        cycle->large_is_swept =
            !large_sweep(space, space->arenas, &cycle->large_position, LARGE_BLOCKS_PER_STEP);
        return true;
    }
    unsigned thrift = old_thrift(cycle->collector);
    for (size_t i = 0; i < REGIONS_PER_STEP && cycle->swept_count < cycle->regions.count; i++)
        sweep_region(cycle, cycle->regions.regions[cycle->swept_count++], thrift);
    return cycle->swept_count < cycle->regions.count;
}

static void complete_record(struct cycle *cycle) {
    cycle->record.throttle_ns = load_relaxed(&cycle->collector->throttle_ns) - cycle->throttled_before_ns;
    cycle->record.worker_count = 0;
    record_complete(cycle->collector, &cycle->record);
}

static void end_sweeping(struct cycle *cycle) {
    struct collector *collector = cycle->collector;
    struct heap_sizes sizes = collector_sizes(collector);
    size_t bytes = old_bytes(&sizes);
    cycle->outcome.live_bytes = bytes - smaller(bytes, load_relaxed(&collector->entered_bytes[GEN2]));
    cycle->record.condemned_bytes[GEN2] = cycle->outcome.condemned_bytes;
    cycle->record.survived_bytes[GEN2] = cycle->outcome.live_bytes;
    cycle->record.background_sweep_ns = now_ns() - cycle->sweep_started_ns;
    collector->old_duration_ns = now_ns() - cycle->started_ns;
    store_relaxed(&collector->old_is_being_collected, false);
    struct budget_context context = collector_budget_context(collector);
    collector_set_budgets(collector, budgets_after_old(collector->budgets, &context, &cycle->outcome));
    repair_plan(collector, &cycle->repairs, cycle->regions.regions, cycle->sparse_count);
    cycle->state = collector->tracks_incoming ? CYCLE_REPAIRING : CYCLE_IDLE;
    cycle->pass = (struct watch_pass){0};
    complete_record(cycle);
}

/* ---- Repairing ---- */

/* The program gets at least half of the time. */
static uint64_t repair_step(struct cycle *cycle) {
    if (cycle->can_fence && watch_pass_step(&cycle->pass, &cycle->marker, repair_log_pages, true))
        return 0;
    cycle->pass = (struct watch_pass){0};
    uint64_t pause_ns = repair_some(cycle->collector, &cycle->repairs, cycle->request.impatient);
    if (!cycle->collector->tracks_incoming)
        cycle->state = CYCLE_IDLE;
    return pause_ns ? pause_ns : rest_after_failed_stop_ns;
}

uint64_t cycle_step(struct cycle *cycle) {
    switch (cycle->state) {
    case CYCLE_IDLE:
        return 0;
    case CYCLE_MARKING:
        if (!mark_some(cycle))
            begin_pass(cycle);
        return 0;
    case CYCLE_REVISITING:
        if (!mark_some(cycle))
            revisit_some(cycle);
        return 0;
    case CYCLE_FINISHING:
        return mark_some(cycle) ? 0 : try_to_finish(cycle);
    case CYCLE_SWEEPING:
        if (!sweep_some(cycle)) {
            end_sweeping(cycle);
            record_publish(cycle->collector, &cycle->record);
        }
        return 0;
    case CYCLE_REPAIRING:
        return repair_step(cycle);
    }
    return 0;
}

/* ---- Ending early ---- */

/* All that is left of the cycle is the gen1 collection of its first pause. */
static void abandon_marks(struct cycle *cycle) {
    struct collector *collector = cycle->collector;
    struct space *space = &collector->space;
    tally_flush(&cycle->marker);
    work_stack_init(&cycle->marker.stack, collector->marker_stack, collector->work_capacity);
    collector->overflowed[TRACE_OLD] = false;
    for_each_region(region, space) {
        remembered_untrack(space, region);
        region->overflowed[TRACE_OLD] = false;
        region->traced_bytes = 0;
        if (region_area(region) == AREA_GEN2 || region_area(region) == AREA_PINNED)
            bitmap_clear_blocks(space->map.marks, region_start(space, region), REGION_BYTES);
    }
    /* Every block in use has its start, so this only clears their marks. */
    large_sweep(space, space->arenas, &(struct large_block *){NULL}, SIZE_MAX);
    set_marking(cycle, false);
    set_collecting(collector, false);
    cycle->record.generation = GEN1;
    cycle->record.background = false;
    complete_record(cycle);
}

const struct collection_record *cycle_cut_short(struct cycle *cycle) {
    bool has_record = cycle->state != CYCLE_IDLE && cycle->state != CYCLE_REPAIRING;
    if (cycle->state == CYCLE_SWEEPING) {
        while (sweep_some(cycle))
            continue;
        end_sweeping(cycle);
    } else if (has_record) {
        abandon_marks(cycle);
    }
    repair_give_up(cycle->collector, &cycle->repairs);
    cycle->state = CYCLE_IDLE;
    return has_record ? &cycle->record : NULL;
}
