/* See steering.h. */
#include "tools/stress/steering.h"

#include <inttypes.h>

enum { MEBIBYTE = 1 << 20 };

/* ---- Collections ---- */

/* A cycle that is cut short ends in the same pause as the collection that follows it, so the last collection
 * may be later than the announced one. */
void steering_note_collection(const harrow_collection_info *info, void *data) {
    struct stress *stress = data;
    stress->collections_announced++;
    stress_expect(stress, info->index > stress->last_announced_index,
                  "collection %" PRIu64 " was announced after %" PRIu64, info->index,
                  stress->last_announced_index);
    stress->last_announced_index = info->index;
    harrow_collection_info last = {.size = sizeof last};
    harrow_get_last_collection(stress->heap, HARROW_COLLECTION_ANY, &last);
    stress_expect(stress, last.index >= info->index,
                  "collection %" PRIu64 " was announced before it was recorded", info->index);
}

static void collect(struct actor *actor, int generation, unsigned flags) {
    uint64_t before = stress_stats(actor->stress).collections[generation];
    bool accepted = harrow_collect(actor->thread, generation, flags);
    bool happened = stress_stats(actor->stress).collections[generation] > before;
    stress_expect(actor->stress, accepted && (happened || (flags & HARROW_COLLECT_OPTIMIZED)),
                  "an explicit collection of gen%d with flags %u did not happen", generation, flags);
}

static const unsigned collect_flags[] = {HARROW_COLLECT_FORCED, HARROW_COLLECT_OPTIMIZED,
                                         HARROW_COLLECT_COMPACTING, HARROW_COLLECT_AGGRESSIVE};
enum { YOUNG_FLAG_COUNT = 3, OLD_FLAG_COUNT = 4 };

void steering_collect_young(struct actor *actor) {
    int generation = (int)actor_below(actor, HARROW_MAX_GENERATION);
    collect(actor, generation, collect_flags[actor_below(actor, YOUNG_FLAG_COUNT)]);
}

void steering_collect_old(struct actor *actor) {
    collect(actor, HARROW_MAX_GENERATION, collect_flags[actor_below(actor, OLD_FLAG_COUNT)]);
}

/* It is counted only when it ends, and a cycle that is under way stands in for it. */
void steering_start_cycle(struct actor *actor) {
    stress_expect(actor->stress,
                  harrow_collect(actor->thread, HARROW_MAX_GENERATION, HARROW_COLLECT_NON_BLOCKING),
                  "a background collection was refused: %s", harrow_last_error(actor->thread));
}

void steering_compact_large(struct actor *actor) {
    harrow_compact_large_once(actor->stress->heap);
    collect(actor, HARROW_MAX_GENERATION, HARROW_COLLECT_FORCED);
    stress_expect(actor->stress, !harrow_large_compaction_is_pending(actor->stress->heap),
                  "compaction of large objects is still pending after a collection of gen2");
}

void steering_await_notices(struct actor *actor) {
    enum { TIMEOUT_MS = 60000 };
    harrow_heap *heap = actor->stress->heap;
    bool registered = harrow_register_full_gc_notices(heap, 1 + actor_below(actor, 99));
    collect(actor, HARROW_MAX_GENERATION, HARROW_COLLECT_FORCED);
    stress_expect(actor->stress,
                  registered && harrow_wait_for_full_gc_approach(heap, TIMEOUT_MS) == HARROW_NOTICE_ARRIVED &&
                      harrow_wait_for_full_gc_completion(heap, TIMEOUT_MS) == HARROW_NOTICE_ARRIVED,
                  "a collection of gen2 did not give both notices");
    harrow_cancel_full_gc_notices(heap);
}

void steering_add_pressure(struct actor *actor) {
    enum {
        PARTS = 4
    }; /* so that the first outlasts collections of gen0 and gen1, and spends gen2's budget */
    size_t bytes = PARTS * (1 + actor_below(actor, 16 * MEBIBYTE));
    bool added = true;
    for (unsigned part = 0; part < PARTS; part++)
        added &= harrow_add_memory_pressure(actor->thread, bytes / PARTS);
    uint64_t raised_bytes = stress_stats(actor->stress).pressure_bytes;
    actor_make_garbage(actor);
    harrow_remove_memory_pressure(actor->stress->heap, bytes);
    stress_expect(actor->stress,
                  added && raised_bytes == bytes && !stress_stats(actor->stress).pressure_bytes,
                  "memory pressure of %zu bytes was not counted, or not removed", bytes);
}

/* Other actors may well end the region early, but then its end must say so. */
void steering_forbid_collection(struct actor *actor) {
    struct stress *stress = actor->stress;
    harrow_no_gc_status status =
        harrow_begin_no_gc_region(actor->thread, 1 + actor_below(actor, 8 * MEBIBYTE));
    if (status == HARROW_NO_GC_NO_MEMORY ||
        !stress_expect(stress, status == HARROW_NO_GC_OK, "a no-GC region began with status %d", status))
        return;
    uint64_t before = stress_stats(stress).collections[0];
    for (unsigned rounds = actor_below(actor, 1000); rounds > 0; rounds--)
        actor_make_garbage(actor);
    uint64_t collections = stress_stats(stress).collections[0] - before;
    status = harrow_end_no_gc_region(actor->thread);
    bool ended_early = status == HARROW_NO_GC_OVERRUN || status == HARROW_NO_GC_COLLECTED;
    stress_expect(stress, ended_early || (status == HARROW_NO_GC_OK && collections == 0),
                  "a no-GC region ended with status %d after %" PRIu64 " collections", status, collections);
}

/* ---- Inspection ---- */

enum { TYPE_COUNT = SHAPE_COUNT + 2 };

static bool is_known_type(const struct stress *stress, const harrow_type *type) {
    for (int shape = 0; shape < SHAPE_COUNT; shape++)
        if (type == stress->shape_types[shape])
            return true;
    return type == stress->mortal_type || type == stress->critical_type;
}

struct census {
    const struct actor *actor;
    unsigned sightings[ROOT_COUNT];
};

static void count_object(const void *object, size_t bytes, void *data) {
    struct census *census = data;
    struct stress *stress = census->actor->stress;
    stress_expect(stress, is_known_type(stress, ((const harrow_object *)object)->type),
                  "a heap walk found %zu bytes of no known type at %p", bytes, object);
    for (int root = 0; root < ROOT_COUNT; root++)
        census->sightings[root] += object == census->actor->roots[root];
}

void steering_walk_heap(struct actor *actor) {
    struct census census = {.actor = actor};
    harrow_walk_heap(actor->thread, count_object, &census);
    for (int root = 0; root < ROOT_COUNT; root++)
        stress_expect(actor->stress, census.sightings[root] == (actor->roots[root] != NULL),
                      "a heap walk visited the live object %p %u times", actor->roots[root],
                      census.sightings[root]);
}

void steering_take_histogram(struct actor *actor) {
    harrow_histogram_row rows[TYPE_COUNT];
    size_t count = harrow_histogram(actor->thread, rows, TYPE_COUNT);
    if (count == SIZE_MAX ||
        !stress_expect(actor->stress, count >= 1 && count <= TYPE_COUNT, "a histogram has %zu rows", count))
        return;
    for (size_t i = 0; i < count; i++)
        stress_expect(actor->stress,
                      is_known_type(actor->stress, rows[i].type) && rows[i].objects > 0 &&
                          (i == 0 || rows[i].bytes + rows[i].outside_bytes <=
                                         rows[i - 1].bytes + rows[i - 1].outside_bytes),
                      "row %zu of a histogram is empty, out of order or of no known type", i);
}

/* A cgroup's limit may be lowered below what is committed, so only the first limit is judged. */
void steering_read_stats(struct actor *actor) {
    harrow_stats stats = stress_stats(actor->stress);
    if (stats.limit_bytes && stats.limit_bytes == actor->stress->limit_bytes)
        stress_expect(actor->stress, stats.committed_bytes <= stats.limit_bytes,
                      "%" PRIu64 " bytes are committed, over the limit of %" PRIu64, stats.committed_bytes,
                      stats.limit_bytes);
}

/* ---- Running out of memory ---- */

enum { MAX_FILLED_LIMIT_BYTES = 256 * MEBIBYTE, MIN_BALLAST_BYTES = 64 << 10, RECOVERY_TRIES = 16 };

/* Each array has its own handle, so that a stale word on some stack keeps only one of them afterwards. */
static void fill_and_drop(struct actor *actor) {
    enum { MAX_ARRAYS = MAX_FILLED_LIMIT_BYTES / MIN_BALLAST_BYTES };
    harrow_handle *ballast[MAX_ARRAYS];
    size_t count = 0, array_bytes = (size_t)MIN_BALLAST_BYTES << actor_below(actor, 5);
    while (count < MAX_ARRAYS) {
        void *array = actor_new_bytes(actor, array_bytes);
        ballast[count] = array ? harrow_handle_new(actor->thread, HARROW_HANDLE_STRONG, array) : NULL;
        if (!ballast[count])
            break;
        count++;
    }
    while (count > 0)
        harrow_handle_free(ballast[--count]);
}

void steering_exhaust_memory(struct actor *actor) {
    struct stress *stress = actor->stress;
    stress_expect(stress, !harrow_new_array(actor->thread, stress->shape_types[SHAPE_ENTRIES], SIZE_MAX / 8),
                  "an array whose size overflows was granted");
    if (!stress->limit_bytes || stress->limit_bytes > MAX_FILLED_LIMIT_BYTES)
        return;
    fill_and_drop(actor);
    for (int tries = 0; tries < RECOVERY_TRIES; tries++) /* an injected failure may refuse any one of them */
        if (actor_new_bytes(actor, MIN_BALLAST_BYTES))
            return;
    stress_fail(stress, "no recovery after memory was filled and dropped: %s",
                harrow_last_error(actor->thread));
}
