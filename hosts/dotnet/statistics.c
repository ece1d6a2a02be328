/* Counts, sizes, times and GC.GetGCMemoryInfo. Any thread may enter; none of this waits for a collection. */
#include "core/collect/steering.h"
#include "hosts/dotnet/history.h"

enum { NS_PER_TICK = 100, SIZES_PER_AREA = 4 };

static struct collection_record latest(enum record_kind kind) {
    return history_latest(kind).record;
}

static size_t sum(const size_t *values, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

/* .NET's sizes include the free space between objects. */
static void write_area_sizes(const struct collection_record *record, uint64_t *sizes) {
    for (enum area area = 0; area < AREA_COUNT; area++, sizes += SIZES_PER_AREA) {
        sizes[0] = record->before.object_bytes[area] + record->before.fragmented_bytes[area];
        sizes[1] = record->before.fragmented_bytes[area];
        sizes[2] = record->after.object_bytes[area] + record->after.fragmented_bytes[area];
        sizes[3] = record->after.fragmented_bytes[area];
    }
}

static void memory_info(void *self, uint64_t *high_load_bytes, uint64_t *available_bytes,
                        uint64_t *load_bytes, uint64_t *heap_bytes, uint64_t *fragmented_bytes,
                        uint64_t *committed_bytes, uint64_t *promoted_bytes, uint64_t *pinned_objects,
                        uint64_t *finalizers_pending, uint64_t *index, uint32_t *generation,
                        uint32_t *pause_basis_points, bool *compacted, bool *concurrent, uint64_t *area_sizes,
                        uint64_t *pause_ticks, int kind) {
    struct past_collection past = history_latest((enum record_kind)kind);
    struct collection_record record = past.record;
    size_t total_bytes = instance_memory(&plugin.instance).total_bytes;
    size_t limit_bytes = instance_limit_bytes(&plugin.instance);
    *high_load_bytes = total_bytes / 100 * collector_tuning(the_collector()).high_memory_percent;
    *available_bytes = limit_bytes ? limit_bytes : total_bytes;
    *load_bytes = past.memory_used_bytes;
    *pause_basis_points = past.pause_basis_points;
    *fragmented_bytes = sum(record.after.fragmented_bytes, AREA_COUNT);
    *heap_bytes = sum(record.after.object_bytes, AREA_COUNT) + *fragmented_bytes;
    *committed_bytes = record.committed_bytes;
    *promoted_bytes = sum(record.survived_bytes, GENERATION_COUNT);
    *pinned_objects = record.pinned_objects;
    *finalizers_pending = record.finalizers_pending;
    *index = record.index;
    *generation = record.generation;
    *compacted = record.compacted;
    *concurrent = record.background;
    write_area_sizes(&record, area_sizes);
    pause_ticks[0] = record.pauses[0].total_ns / NS_PER_TICK;
    pause_ticks[1] = record.pauses[1].total_ns / NS_PER_TICK;
}

static uint32_t memory_load_percent(void *self) {
    struct memory_status memory = instance_memory(&plugin.instance);
    return memory_load_percent_of(&memory);
}

static int collection_count(void *self, int generation, int only_background) {
    if (generation > GEN2 || (only_background && generation < GEN2))
        return 0;
    return (int)(only_background ? history_background_count() : history_count((enum generation)generation));
}

static uint32_t pause_count(void *self) {
    return (uint32_t)instance_pause_count(&plugin.instance);
}

static uint32_t max_generation(void *self) {
    return GEN2;
}

static size_t bytes_in_use(void *self) {
    return allocation_bytes_in_use();
}

static int64_t total_pause_ticks(void *self) {
    return (int64_t)(instance_pause_total_ns(&plugin.instance) / NS_PER_TICK);
}

static int percent_time_paused(void *self) {
    return (int)history_recent_pause_percent();
}

/* The runtime numbers the large and the pinned space 3 and 4, as the areas are. */
static size_t last_generation_bytes(void *self, int generation) {
    struct collection_record record = latest(RECORD_ANY);
    return generation < AREA_COUNT
               ? record.after.object_bytes[generation] + record.after.fragmented_bytes[generation]
               : 0;
}

static uint64_t generation_budget(void *self, int generation) {
    return collector_budgets(the_collector()).bytes[smaller((size_t)generation, GEN2)];
}

/* ---- Times, by which the runtime paces the collections of GC.AddMemoryPressure ---- */

static struct collection_record latest_of(int generation) {
    if (generation < GEN2)
        return latest(RECORD_ANY);
    struct collection_record blocking = latest(RECORD_BLOCKING), background = latest(RECORD_BACKGROUND);
    return blocking.index > background.index ? blocking : background;
}

static size_t now_ms(void *self) {
    return collector_age_ns(the_collector()) / NS_PER_MS;
}

static size_t last_start_ms(void *self, int generation) {
    return latest_of(generation).pauses[0].start_ns / NS_PER_MS;
}

static size_t last_duration_ms(void *self, int generation) {
    struct collection_record record = latest_of(generation);
    return (record.background ? record.background_mark_ns + record.background_sweep_ns
                              : record.pauses[0].total_ns) /
           NS_PER_MS;
}

void fill_statistics_methods(struct heap_methods *methods) {
    methods->memory_info = memory_info;
    methods->memory_load_percent = memory_load_percent;
    methods->collection_count = collection_count;
    methods->pause_count = pause_count;
    methods->max_generation = max_generation;
    methods->bytes_in_use = methods->current_object_bytes = bytes_in_use;
    methods->total_pause_ticks = total_pause_ticks;
    methods->percent_time_paused = percent_time_paused;
    methods->last_generation_bytes = last_generation_bytes;
    methods->generation_budget = generation_budget;
    methods->now_ms = now_ms;
    methods->last_start_ms = last_start_ms;
    methods->last_duration_ms = last_duration_ms;
}
