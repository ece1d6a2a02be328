/* See events.h. */
#include "hosts/dotnet/events.h"

#include "core/collect/steering.h"
#include "core/heap/direct.h"
#include "hosts/dotnet/pin_events.h"

enum {
    KEYWORD_COLLECTIONS = 0x1,
    KEYWORD_HANDLES = 0x2,
    KEYWORD_HEAP_DUMP = 0x100000,
    KEYWORD_SURVIVAL = 0x400000
};
enum { LEVEL_INFORMATION = 4, LEVEL_VERBOSE = 5 };
enum { TICK_BYTES = 100 << 10 };

/* The keywords that anybody wants at each of those levels, and the level as it was last given. Atomic. */
static unsigned informative_keywords, verbose_keywords;
static int wanted_level;

static bool is_wanted(unsigned keywords) {
    return load_relaxed(&informative_keywords) & keywords;
}

static bool is_wanted_verbosely(unsigned keywords) {
    return load_relaxed(&verbose_keywords) & keywords;
}

/* Level 0 stands for all. */
static void control_events(void *self, int keywords, int level) {
    store_relaxed(&informative_keywords, !level || level >= LEVEL_INFORMATION ? (unsigned)keywords : 0);
    store_relaxed(&verbose_keywords, !level || level >= LEVEL_VERBOSE ? (unsigned)keywords : 0);
    store_relaxed(&wanted_level, level);
}

/* The runtime tries an event of each of these keywords, and calls `control_events` if what it finds is not
 * what it is given here. Any other keyword would count as a difference, and be lost. */
void events_poll_sessions(void) {
    unsigned tried = KEYWORD_COLLECTIONS | KEYWORD_HANDLES | KEYWORD_SURVIVAL;
    RUNTIME(update_event_status, load_relaxed(&wanted_level),
            (int)(load_relaxed(&informative_keywords) & tried), 0, 0);
}

uint32_t events_reason_of(const struct plan *plan) {
    enum {
        SMALL_ALLOCATION,
        INDUCED,
        LOW_MEMORY,
        LARGE_ALLOCATION = 4,
        OUT_OF_SPACE,
        INDUCED_NOT_FORCED = 7,
        INTERNAL,
        INDUCED_COMPACTING = 10
    };
    static const uint32_t reasons[REASON_COUNT] = {[REASON_GEN0_BUDGET] = SMALL_ALLOCATION,
                                                   [REASON_GEN1_BUDGET] = SMALL_ALLOCATION,
                                                   [REASON_GEN2_BUDGET] = SMALL_ALLOCATION,
                                                   [REASON_LARGE_ALLOCATION] = LARGE_ALLOCATION,
                                                   [REASON_INDUCED] = INDUCED,
                                                   [REASON_STRESS] = INTERNAL,
                                                   [REASON_NO_MEMORY] = OUT_OF_SPACE,
                                                   [REASON_MEMORY_LOAD] = LOW_MEMORY,
                                                   [REASON_MEMORY_PRESSURE] = INDUCED_NOT_FORCED,
                                                   [REASON_IDLE] = INTERNAL,
                                                   [REASON_NO_GC_REGION] = INDUCED,
                                                   [REASON_COMPACTION_STEP] = INTERNAL};
    if (plan->request.reason == REASON_INDUCED && plan->kind == PLAN_START_CYCLE)
        return INDUCED_NOT_FORCED;
    return plan->request.reason == REASON_INDUCED && plan->request.compaction != COMPACT_IF_IT_PAYS
               ? INDUCED_COMPACTING
               : reasons[plan->request.reason];
}

/* ---- Collections ---- */

static uint64_t queued_finalizer_count; /* at the latest end; under the collection lock */

void events_note_start(const struct announcement *announcement) {
    events_poll_sessions();
    if (!is_wanted(KEYWORD_COLLECTIONS))
        return;
    if (announcement->type != TYPE_BACKGROUND && is_wanted_verbosely(KEYWORD_COLLECTIONS))
        pin_events_expect(announcement->generation);
    SINK(triggered, announcement->reason);
    SINK(start, (uint32_t)announcement->index, announcement->generation, announcement->reason,
         announcement->type);
}

static uint32_t phase_us(const struct collection_record *record, enum phase phase) {
    return (uint32_t)((record->pauses[0].phase_ns[phase] + record->pauses[1].phase_ns[phase]) / NS_PER_US);
}

/* All of Harrow's heaps are shown as one. */
static void send_global_history(const struct announcement *announcement,
                                const struct collection_record *record) {
    enum { CONCURRENT = 1, COMPACTED = 2, PROMOTED = 4 };
    enum {
        ROOTS = 1,
        LONG_WEAK = 4,
        SWEEP = 6,
        COMPACT = 7,
        BACKGROUND_STEPS = 5,
        SWEEPING_STEPS = 7,
        COMPACTING_STEPS = 8
    };
    bool is_background = announcement->type == TYPE_BACKGROUND,
         has_compacted = record->compacted && !is_background;
    uint32_t steps_us[COMPACTING_STEPS] = {
        [ROOTS] = phase_us(record, PHASE_ROOTS) + phase_us(record, PHASE_COPY) + phase_us(record, PHASE_MARK),
        [LONG_WEAK] = phase_us(record, PHASE_WEAK),
        [SWEEP] = phase_us(record, PHASE_SWEEP),
        [COMPACT] = phase_us(record, PHASE_COMPACT)};
    struct memory_status memory = instance_memory(&plugin.instance);
    SINK(global_history, record->budget_bytes[GEN0], 1, announcement->generation, 0, announcement->reason,
         PROMOTED | (is_background ? CONCURRENT : 0) | (has_compacted ? COMPACTED : 0),
         collector_tuning(the_collector()).latency_mode, memory_load_percent_of(&memory), 0, 0,
         is_background ? BACKGROUND_STEPS : (has_compacted ? COMPACTING_STEPS : SWEEPING_STEPS),
         sizeof *steps_us, steps_us);
}

static struct generation_history history_of(const struct collection_record *record, enum area area) {
    enum generation generation = generation_of_area(area);
    const struct area_sizes *before = &record->before, *after = &record->after;
    size_t survivor_bytes = area < AREA_GEN2 ? record->survived_bytes[generation] : after->object_bytes[area];
    return (struct generation_history){
        .before_bytes = before->object_bytes[area] + before->fragmented_bytes[area],
        .listed_free_before_bytes = before->fragmented_bytes[area],
        .after_bytes = after->object_bytes[area] + after->fragmented_bytes[area],
        .listed_free_after_bytes = after->fragmented_bytes[area],
        .entered_bytes = area == AREA_GEN1 || area == AREA_GEN2 ? record->survived_bytes[generation - 1] : 0,
        .survivor_bytes = generation <= record->generation ? survivor_bytes : 0,
        .budget_bytes = record->budget_bytes[generation]};
}

static void send_range(void *unused, int generation, uintptr_t start, uintptr_t used_end, uintptr_t end) {
    SINK(range, (uint8_t)generation, start, used_end - start, end - start);
}

void events_note_end(const struct announcement *announcement, const struct collection_record *record) {
    pin_events_cancel();
    uint64_t revived_count = collector_finalization(the_collector())->queued_count - queued_finalizer_count;
    queued_finalizer_count += revived_count;
    if (is_wanted(KEYWORD_HEAP_DUMP | KEYWORD_SURVIVAL) && the_space()->is_paused)
        walks_describe_generations(NULL, send_range, NULL);
    if (!is_wanted(KEYWORD_COLLECTIONS))
        return;
    struct generation_history areas[AREA_COUNT];
    for (enum area area = 0; area < AREA_COUNT; area++)
        areas[area] = history_of(record, area);
    send_global_history(announcement, record);
    SINK(heap_history, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, AREA_COUNT, sizeof *areas, areas);
    SINK(end, (uint32_t)announcement->index, announcement->generation);
#define SIZES(area) areas[area].after_bytes, areas[area].survivor_bytes
    SINK(heap_statistics, SIZES(AREA_GEN0), SIZES(AREA_GEN1), SIZES(AREA_GEN2), SIZES(AREA_LARGE),
         SIZES(AREA_PINNED), 0, revived_count, (uint32_t)record->pinned_objects, RUNTIME(sync_block_count),
         (uint32_t)handles_count(collector_handles(the_collector()),
                                 ALL_HANDLES & ~HANDLES_OF(HANDLE_FINALIZABLE)));
}

/* ---- Allocation ---- */

void events_note_allocation(enum allocation_kind kind, size_t taken_bytes, struct object *object,
                            size_t bytes) {
    static size_t since_tick_bytes[ALLOCATION_KIND_COUNT]; /* atomic */
    if (!is_wanted_verbosely(KEYWORD_COLLECTIONS) ||
        add_relaxed(&since_tick_bytes[kind], taken_bytes) + taken_bytes < TICK_BYTES)
        return;
    size_t tick_bytes = exchange_ordered(&since_tick_bytes[kind], 0);
    if (tick_bytes)
        SINK(allocation_tick, tick_bytes, kind, 0, object, bytes);
}

/* ---- Handles ---- */

bool events_want_handles(void) {
    return is_wanted(KEYWORD_HANDLES);
}

/* The generation is that of GC.GetGeneration, which has the largest number for a frozen object. */
void events_note_handle_set(struct handle *handle, struct object *object, int type) {
    uint32_t generation = object ? INT32_MAX : GEN0;
    if (in_space(&the_space()->map, object))
        generation = apparent_generation(the_space(), object);
    SINK(handle_set, handle, object, (uint32_t)type, generation);
}

void events_note_handle_destroyed(struct handle *handle) {
    SINK(handle_destroyed, handle);
}

/* ---- Segments ---- */

static void send_segment(void *unused, int generation, uintptr_t start, uintptr_t used_end, uintptr_t end) {
    static const uint32_t kinds[AREA_COUNT] = {[AREA_LARGE] = 1, [AREA_PINNED] = 3};
    SINK(segment, start, end - start, kinds[generation]);
}

static void trace_segments(void *self) {
    if (is_wanted(KEYWORD_COLLECTIONS))
        walks_describe_generations(self, send_segment, NULL);
}

void fill_event_methods(struct heap_methods *methods) {
    methods->control_events = control_events;
    methods->trace_segments = trace_segments;
}
