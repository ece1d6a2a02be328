/* See revival.h. Objects are counted in their regions' traced bytes as they are scanned. Those that the
 * marking counts too, or that are dropped, are taken off again at the end. */
#include "core/trace/revival.h"

#include "core/heap/commit.h"
#include "core/heap/lookup.h"
#include "core/trace/ephemerons.h"
#include "core/trace/prefetch_ring.h"
#include "core/trace/waiters.h"
#include "core/trace/weak_slots.h"

#include <stdlib.h>

enum {
    BITMAP_BYTES = REGION_BYTES / HEAP_BYTES_PER_BITMAP_BYTE,
    BYTES_PER_STEP = 128 << 10,
    SEEDS_AT_ONCE = 128
};

/* The word of the second bitmap, or NULL while the region has none. */
ALWAYS_INLINE uint64_t *revived_word(const struct space *space, uintptr_t address) {
    uint64_t *words = load_acquire(&region_at(space, address)->revived);
    return words ? &words[address % REGION_BYTES / BLOCK_BYTES] : NULL;
}

ALWAYS_INLINE bool is_revived(const struct space *space, const struct object *object) {
    const uint64_t *word = revived_word(space, address_of(object));
    return word && bitmap_word_has(load_relaxed(word), address_of(object));
}

static NEVER_INLINE uint64_t *add_bitmap(struct space *space, uintptr_t address) {
    if (commit_charge(space, BITMAP_BYTES, FOR_PROGRAM)) {
        uint64_t *words = calloc(1, BITMAP_BYTES), *none = NULL;
        if (!words || !compare_exchange(&region_at(space, address)->revived, &none, words)) {
            free(words);
            commit_refund(space, BITMAP_BYTES);
        }
    }
    return revived_word(space, address);
}

/* ---- The method ---- */

/* Once it is dropped nothing seems dead, so it soon runs out of work. */
ALWAYS_INLINE struct object *survivor(const struct trace *trace, struct object *object) {
    const struct space *space = trace->scope.space;
    bool lives = age_at(&space->map, object) != AGE_GEN2 || bitmap_test(space->map.marks, object) ||
                 is_revived(space, object) || load_relaxed(&trace->is_dropped);
    return lives ? object : NULL;
}

ALWAYS_INLINE struct object *keep(struct tracer *tracer, struct object *object) {
    struct trace *trace = tracer->trace;
    if (survivor(trace, object))
        return object;
    uint64_t *word = revived_word(trace->scope.space, address_of(object)),
             bit = bitmap_bit(address_of(object));
    if (!(word || (word = add_bitmap(trace->scope.space, address_of(object)))) ||
        !work_try_push(tracer->stack, address_of(object)))
        store_relaxed(&trace->is_dropped, true);
    else if (or_relaxed(word, bit) & bit)
        work_pop(tracer->stack);
    else if (trace->waiters)
        waiters_release(tracer, object);
    return object;
}

ALWAYS_INLINE void follow(void *context, struct edge edge) {
    struct tracer *tracer = context;
    const struct space *space = tracer->trace->scope.space;
    if (edge.kind == EDGE_AMBIGUOUS) {
        store_relaxed(&tracer->trace->is_dropped, true);
    } else if (edge_is_weak(edge)) {
        weak_slots_note(tracer, edge);
    } else {
        struct object *target = edge_target(space, edge);
        if (target)
            keep(tracer, target);
    }
}

/* Returns the bytes scanned. An object comes as a piece whenever it has been counted already. */
ALWAYS_INLINE size_t scan(struct tracer *tracer, const struct address_map *map, work_item item) {
    struct object *object = item & WORK_PIECE ? piece_object(map, item) : object_at(item);
    const struct type *type = published_type(object);
    size_t index = item & WORK_PIECE ? piece_index(item) : 0, bytes = object_bytes_as(object, type);
    count_work(WORK_MARKED_OBJECT, 1);
    count_prefetched_touch(object);
    if (!(item & WORK_PIECE))
        live_count_add(tracer, map, object, bytes);
    uintptr_t from = address_of(object) + index * PIECE_BYTES, to = from + PIECE_BYTES;
    if (to >= address_of(object) + bytes || !(type->flags & TYPE_HAS_REFERENCES) ||
        !work_try_push(tracer->stack, piece_item(map, object, index + 1)))
        to = UINTPTR_MAX;
    visit_edges(object, type, from, to, follow, tracer);
    return smaller(bytes, PIECE_BYTES);
}

static void scan_some(struct tracer *tracer) {
    uintptr_t entries[RING_CAPACITY];
    struct ring ring = {entries, 0, 0};
    live_counts_begin(tracer);
    for (size_t bytes = 0;; bytes += scan(tracer, &tracer->trace->scope.space->map, ring_take(&ring))) {
        while (bytes < BYTES_PER_STEP && !ring_is_full(&ring) && !work_is_empty(tracer->stack)) {
            work_item item = work_pop(tracer->stack);
            if (item & WORK_UNVISITED) {
                keep(tracer, object_at(item - WORK_UNVISITED));
                continue;
            }
            __builtin_prefetch(object_at(item));
            ring_put(&ring, item);
        }
        if (ring_is_empty(&ring))
            break;
    }
    work_share(tracer->stack, 0);
}

static void drain(struct tracer *tracer) {
    while (!work_is_empty(tracer->stack) && !trace_is_out_of_time(tracer->trace))
        scan_some(tracer);
}

static const struct trace_method reviving_method = {survivor, keep, drain, NULL, .moves = false};

/* Skips the objects that will not be queued, as far as that is known. The type is null while a large object
 * is being allocated. */
static void seed(struct tracer *tracer, enum handle_kind kind, struct object *object) {
    const struct type *type = published_type(object);
    if (type && type != load_relaxed(eager_type_entry(tracer->trace->scope.finalization, type)) &&
        (kind == HANDLE_GUARDED || !(load_relaxed(object_header_bits(object)) & HEADER_FINALIZER_SUPPRESSED)))
        keep(tracer, object);
}

/* ---- Beside the program ---- */

bool revival_step(const struct tracer *marker) {
    struct tracer *tracer = reviver_of(marker);
    if (!tracer || (work_is_empty(tracer->stack) && !steal_once(&tracer->trace->stacks, tracer->index)))
        return false;
    scan_some(tracer);
    live_counts_flush(tracer);
    return true;
}

void revival_sift(const struct tracer *marker, struct handle *handle, enum handle_kind kind,
                  struct object *object) {
    struct tracer *tracer = reviver_of(marker);
    /* One that might not fit on the stack is left to the next pass. */
    if (!tracer || work_count(tracer->stack) > tracer->stack->capacity / 2)
        return;
    if (HANDLES_OF(kind) & REGISTRATIONS)
        seed(tracer, kind, object);
    else if (kind == HANDLE_DEPENDENT && survivor(tracer->trace, object))
        trace_keep_target(tracer, handle_target(&tracer->trace->scope.space->map, handle,
                                                load_acquire(&handle->dependent)));
}

/* The objects are only queued. In a pause, their ephemerons must not be noted before the marking is complete,
 * or it would take those for its own. */
void revival_revisit(const struct tracer *marker, uintptr_t from, uintptr_t to) {
    struct tracer *tracer = reviver_of(marker);
    const struct space *space = marker->trace->scope.space;
    if (!tracer || !(revived_word(space, from) || load_relaxed(&region_at(space, from)->covering)))
        return;
    struct object_walk walk = {0};
    for (walk_range(&walk, space, space->map.starts, from, to); walk_next(&walk);) {
        work_item item = piece_item(&space->map, walk.object, 0);
        bool is_queued = !work_is_empty(tracer->stack) && tracer->stack->top[-1] == item;
        if (!is_queued && is_revived(space, walk.object) && !bitmap_test(space->map.marks, walk.object) &&
            !work_try_push(tracer->stack, item))
            store_relaxed(&tracer->trace->is_dropped, true);
    }
}

/* ---- In a pause ---- */

/* Only the deadline leaves so much on the stack, and the trace then counts as unfinished. */
static void seed_and_drain(struct handle *registration, enum handle_kind kind, void *context) {
    struct tracer *tracer = context;
    if (work_count(tracer->stack) >= SEEDS_AT_ONCE)
        return;
    seed(tracer, kind, registration->object);
    if (work_count(tracer->stack) >= SEEDS_AT_ONCE)
        drain(tracer);
}

static void seed_all(struct tracer *tracer, void *unused) {
    (void)unused;
    drain(tracer);
    registrations_visit_dead(tracer, seed_and_drain, tracer);
}

bool revival_trace(struct trace *marking, struct trace *revival) {
    if (!marking->deadline_ns || !handles_were_created(marking->scope.handles, REGISTRATIONS))
        return true;
    if (!marking->revival) {
        stack_set_reset(&revival->stacks, leading_tracer(marking)->stack->capacity);
        for_each_tracer(tracer, revival) {
            tracer->notes = marking->tracers[tracer->index].notes;
            tracer->stack->was_refused = false;
        }
        revival->method = &reviving_method, revival->handle_sets = marking->handle_sets;
        revival->generation = GEN2, revival->is_open = true, revival->is_dropped = false;
        marking->revival = revival;
    }
    revival->deadline_ns = marking->deadline_ns;
    return trace_run(revival, seed_all, NULL) && ephemerons_trace(revival);
}

static void merge_region(struct space *space, struct region *region, bool is_dropped) {
    uintptr_t block = region_start(space, region);
    count_work(WORK_TABLE_BYTE, BITMAP_BYTES);
    for (size_t i = 0; i < BITMAP_BYTES / WORD_BYTES; i++, block += BLOCK_BYTES) {
        uint64_t bits = region->revived[i], *marks = bitmap_word(space->map.marks, block);
        uint64_t added = is_dropped ? 0 : bits & ~*marks;
        *marks |= added;
        for (bits &= ~added; bits && region_area(region) != AREA_LARGE; bits &= bits - 1) {
            count_work(WORK_WALKED_OBJECT, 1);
            region->traced_bytes -= (uint32_t)object_bytes(object_at(bitmap_lowest(block, bits)));
        }
    }
    free(region->revived);
    region->revived = NULL;
    commit_refund(space, BITMAP_BYTES);
}

size_t revival_merge(struct trace *marking) {
    struct trace *revival = marking->revival;
    size_t bytes = 0;
    if (!revival)
        return 0;
    for_each_region(region, marking->scope.space) {
        if (region->revived)
            merge_region(marking->scope.space, region, revival->is_dropped);
    }
    for_each_tracer(tracer, revival) bytes += tracer->traced_bytes, tracer->traced_bytes = 0;
    stack_set_reset(&revival->stacks, MIN_WORK_CAPACITY);
    waiters_end(revival);
    marking->revival = NULL;
    return revival->is_dropped ? 0 : bytes;
}
