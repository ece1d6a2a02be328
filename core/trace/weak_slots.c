/* See weak_slots.h. */
#include "core/trace/weak_slots.h"

#include "core/heap/cards.h"
#include "core/trace/evacuate.h"
#include "core/trace/remembered.h"
#include "core/trace/waiters.h"

#include <stdlib.h>

enum { KEPT_CAPACITY = 1024, NOTES_AHEAD = 8 };

struct weak_run {
    struct object **from, **to; /* the keys lie in between */
    const void *owner;          /* their place, if they are outside the heap */
    uintptr_t cleared_value;
    uint32_t stride; /* in words */
    uint8_t width;   /* 2 for ephemerons, else 1 */
    uint8_t values;  /* as in struct edge_run, as are the rest */
    bool is_short;
    struct entry_shape shape;
};

static const struct entry_shape usual_shape = {.dependent = WORD_BYTES};

#define for_each_key(key, run)                                                                               \
    for (struct object * *(key) = (run)->from; (key) < (run)->to; (key) += (run)->stride)

ALWAYS_INLINE const void *place_of(const struct weak_run *run, struct object **slot) {
    return run->owner ? run->owner : (const void *)slot;
}

/* `index` is 0 for the key's word and 1 for the dependent's. */
ALWAYS_INLINE struct object **slot_of(const struct weak_run *run, struct object **key, unsigned index) {
    return (struct object **)((char *)key + (index ? run->shape.dependent : 0));
}

ALWAYS_INLINE uint8_t *tag_of(const struct weak_run *run, struct object **key, unsigned index) {
    return run->shape.tags[index] ? (uint8_t *)key + run->shape.tags[index] : NULL;
}

/* NULL if the word is no reference. */
ALWAYS_INLINE struct object *target_in(const struct trace *trace, const struct weak_run *run,
                                       struct object **key, unsigned index, struct object *word) {
    const struct space *space = trace->scope.space;
    bool holds_value = run->values & FIRST_HOLDS_VALUE << index;
    const uint8_t *tag = tag_of(run, key, index);
    if (unlikely(tag) && !tag_means_reference(meaning_of_tag(space, tag, holds_value, word)))
        return NULL;
    return decode_slot(&space->map, holds_value, &word) ? word : NULL;
}

ALWAYS_INLINE struct object *target_of(const struct trace *trace, const struct weak_run *run,
                                       struct object **key, unsigned index) {
    return target_in(trace, run, key, index, load_acquire(slot_of(run, key, index)));
}

ALWAYS_INLINE void clear(const struct trace *trace, const struct weak_run *run, struct object **key,
                         unsigned index) {
    const struct tag_bytes *tags = &trace->scope.space->tag_bytes;
    store_relaxed(slot_of(run, key, index), object_at(run->cleared_value));
    if (unlikely(tag_of(run, key, index)))
        store_relaxed(tag_of(run, key, index), index || run->is_short ? tags->cleared : tags->dead_key);
}

/* Somebody else may clear the entry meanwhile: a worker that has a second note of it, or a thread that
 * destroys its handle. The swap then fails, and the entry stays clear. */
ALWAYS_INLINE void update_entry(const struct trace *trace, forwarder *forward, const struct weak_run *run,
                                struct object **key) {
    bool is_dead = false;
    for (unsigned i = 0; i < run->width; i++) {
        struct object *word = load_acquire(slot_of(run, key, i)),
                      *target = is_dead ? NULL : target_in(trace, run, key, i, word);
        struct object *now = target ? forward(trace, target) : NULL;
        if ((is_dead |= target && !now))
            clear(trace, run, key, i);
        else if (now != target)
            compare_exchange(slot_of(run, key, i), &word, redirect(word, target, now));
    }
}

/* ---- Handles ---- */

ALWAYS_INLINE struct weak_run run_of_handle(const struct trace *trace, struct handle *handle, uint8_t width) {
    bool holds_values = unlikely(trace->scope.space->map.tagging) && handle_holds_values(handle);
    return (struct weak_run){&handle->object,
                             &handle->object + 1,
                             .stride = 1,
                             .width = width,
                             .values = holds_values ? FIRST_HOLDS_VALUE | SECOND_HOLDS_VALUE : 0,
                             .shape = usual_shape};
}

static void update_handle(struct handle *handle, enum handle_kind kind, void *context) {
    const struct update *update = context;
    struct weak_run run = run_of_handle(update->trace, handle, 1);
    struct object *before = load_relaxed(&handle->object);
    if (kind != HANDLE_DEPENDENT)
        update_entry(update->trace, update->forward, &run, run.from);
    else if (before)
        run.width = 2, update_entry(update->trace, update->forward, &run, run.from);
    else /* an empty handle keeps no dependent */
        store_relaxed(&handle->dependent, NULL);
    struct object *now = load_relaxed(&handle->object);
    uintptr_t *interior = kind == HANDLE_WEAK_INTERIOR ? load_relaxed(&handle->interior) : NULL;
    if (kind == HANDLE_AMBIGUOUS && !now)
        handle_destroy(handle);
    else if (interior && now && now != before)
        *interior += address_of(now) - address_of(before);
}

void handles_update(const struct trace *trace, size_t share, unsigned kinds, forwarder *forward) {
    handles_visit_share(trace, share, kinds, update_handle, &(struct update){trace, forward});
}

/* ---- Noting ---- */

static bool append(struct tracer *tracer, const struct weak_run *run) {
    struct weak_notes *notes = tracer->notes;
    if (notes->count == notes->capacity) {
        size_t capacity = larger(2 * notes->capacity, KEPT_CAPACITY);
        struct weak_run *runs = realloc(notes->runs, capacity * sizeof *runs);
        if (!runs)
            return false;
        notes->runs = runs, notes->capacity = capacity;
    }
    notes->runs[notes->count++] = *run;
    return true;
}

/* If a tag makes the key strong by then, only the dependent's own page leads to the dependent. */
static void defer(const struct space *space, const struct weak_run *run) {
    for (unsigned i = 0; i < (run->shape.tags[0] ? run->width : 1u); i++) {
        const void *place = place_of(run, slot_of(run, run->from, i));
        if (age_at(&space->map, place) == AGE_GEN2)
            watch_leave_undecided(space, place);
    }
}

static void settle(struct tracer *tracer, const struct weak_run *noted);

static void leave_for_later(struct tracer *tracer, const struct weak_run *run) {
    const struct trace *trace = tracer->trace;
    if (!trace->scope.space->is_paused) {
        defer(trace->scope.space, run);
    } else if (!append(tracer, run)) {
        for_each_key(key, run) {
            for (unsigned i = 0; i < run->width; i++)
                trace_keep_target(tracer, target_of(trace, run, key, i));
        }
        settle(tracer, run);
    }
}

/* Every young pause notes the same runs for a cycle again, which must not add to its index each time. */
static bool repeats_runs(const struct trace *trace) {
    return !trace->is_open && trace->scope.space->is_paused;
}

/* An entry is left for later if its key may yet die or move, and the rest of its page goes with it unread.
 * Only ephemerons are all read now, so that dependents are traced as early as can be. */
static void note_run(struct tracer *tracer, struct weak_run run) {
    const struct trace *trace = tracer->trace;
    bool moves = trace->method->moves;
    struct weak_run later = run;
    later.to = run.from;
    for_each_key(key, &run) {
        if (run.width == 1 && key < later.to)
            continue;
        count_work(WORK_EDGE, run.width);
        struct object *target = target_of(trace, &run, key, 0);
        bool lives = trace_target_lives(trace, target);
        if (run.width == 2 && lives)
            trace_keep_target(tracer, target_of(trace, &run, key, 1));
        else if (run.width == 2 && unlikely(trace->adds_waiters) && !repeats_runs(trace))
            waiters_add(tracer, target, target_of(trace, &run, key, 1));
        if ((moves || !lives) && key >= later.to) {
            later.from = key;
            later.to = (struct object **)smaller(round_up(address_of(key) + 1, WATCH_PAGE_BYTES),
                                                 address_of(run.to));
            leave_for_later(tracer, &later);
        }
    }
}

void weak_slots_note(struct tracer *tracer, struct edge edge) {
    struct custom_cursor *cursor = edge.cursor;
    const struct edge_run *found = cursor->entry ? &cursor->steps : &cursor->run;
    bool is_pair = edge.kind != EDGE_WEAK;
    struct object **key = cursor->entry ? cursor->entry : edge.slot - (edge.kind == EDGE_DEPENDENT);
    cursor->is_run_taken = true;
    note_run(tracer, (struct weak_run){key, cursor->entry ? key + 1 : (struct object **)found->to,
                                       cursor->is_outside ? edge.place : NULL, cursor->layout->cleared_value,
                                       is_pair ? 2 : (uint32_t)cursor->stride, is_pair ? 2 : 1, found->values,
                                       found->is_short, cursor->entry ? found->shape : usual_shape});
}

bool weak_slots_are_noted(const struct trace *trace) {
    for_each_tracer(tracer, trace) {
        if (tracer->notes->count)
            return true;
    }
    return false;
}

void weak_slots_forget(struct trace *trace, bool goes_on) {
    for_each_tracer(tracer, trace) {
        struct weak_notes *notes = tracer->notes;
        while (goes_on && notes->count)
            defer(trace->scope.space, &notes->runs[--notes->count]);
        notes->count = 0;
        if (notes->capacity > KEPT_CAPACITY) {
            free(notes->runs);
            *notes = (struct weak_notes){0};
        }
    }
}

/* ---- Visiting and settling ---- */

ALWAYS_INLINE void prefetch_targets(const struct trace *trace, const struct weak_run *run) {
    for (unsigned i = 0; trace->method->moves && i < run->width; i++)
        __builtin_prefetch(
            strip_tag(&trace->scope.space->map, address_of(load_relaxed(slot_of(run, run->from, i)))));
}

/* Neighbours in memory tend to be noted together, so a share is one stretch of all the tracers' notes.
 * Workers then seldom want the same cache line. A note may be of a single entry, so those of later ones are
 * fetched. */
ALWAYS_INLINE void visit_notes(const struct trace *trace, struct handle_share share,
                               void (*visit)(void *context, const struct weak_run *run), void *context) {
    size_t total = 0, before = 0;
    for_each_tracer(each, trace) total += each->notes->count;
    size_t from = total * share.index / share.count, to = total * (share.index + 1) / share.count;
    for_each_tracer(each, trace) {
        const struct weak_notes *notes = each->notes;
        for (size_t i = excess(from, before), end = smaller(excess(to, before), notes->count); i < end; i++) {
            if (i + 2 * NOTES_AHEAD < end) {
                __builtin_prefetch(notes->runs[i + 2 * NOTES_AHEAD].from);
                prefetch_targets(trace, &notes->runs[i + NOTES_AHEAD]);
            }
            visit(context, &notes->runs[i]);
        }
        before += notes->count;
    }
}

struct visit {
    const struct trace *trace;
    ephemeron_visitor *visit;
    void *context;
};

ALWAYS_INLINE void visit_ephemerons(const struct visit *visit, const struct weak_run *run) {
    for_each_key(key, run) {
        count_work(WORK_EDGE, 2);
        visit->visit(target_of(visit->trace, run, key, 0), target_of(visit->trace, run, key, 1),
                     visit->context);
    }
}

static void visit_handle(struct handle *handle, enum handle_kind kind, void *context) {
    (void)kind;
    struct weak_run run = run_of_handle(((const struct visit *)context)->trace, handle, 2);
    if (load_relaxed(&handle->object))
        visit_ephemerons(context, &run);
}

static void visit_note(void *visit, const struct weak_run *run) {
    if (run->width == 2)
        visit_ephemerons(visit, run);
}

void weak_visit_ephemerons(const struct trace *trace, struct handle_share share, ephemeron_visitor *visitor,
                           void *context) {
    struct visit visit = {trace, visitor, context};
    handles_visit(trace->scope.handles,
                  (struct handle_filter){HANDLES_OF(HANDLE_DEPENDENT), trace->handle_sets}, share,
                  visit_handle, &visit);
    visit_notes(trace, share, visit_note, &visit);
}

/* What evacuation does for a strong slot once it is updated, but for shading. */
ALWAYS_INLINE void remember(const struct trace *trace, const void *place, const struct object *target) {
    struct space *space = trace->scope.space;
    uint8_t holder_age = age_at(&space->map, place), age = age_at(&space->map, target);
    if (age < holder_age)
        (age == AGE_GEN1 ? gen1_card_set : card_set)(space, place, true);
    else if (trace->logs_references && holder_age == AGE_GEN2 && is_tracked(space, target))
        remembered_note(space, place, target);
}

ALWAYS_INLINE void settle_entries(struct tracer *tracer, const struct weak_run run) {
    const struct trace *trace = tracer->trace;
    bool moves = trace->method->moves, leads_to_gen1 = false;
    size_t count = 0;
    for_each_key(key, &run) {
        count_work(WORK_EDGE, run.width);
        update_entry(trace, trace->method->survivor, &run, key);
        for (unsigned i = 0; moves && i < run.width; i++) {
            const struct object *target = target_of(trace, &run, key, i);
            if (target)
                remember(trace, place_of(&run, slot_of(&run, key, i)), target);
            leads_to_gen1 |= target && age_at(&trace->scope.space->map, target) == AGE_GEN1;
        }
        count += moves;
    }
    /* A card brings its whole run back. */
    tracer->weak_entries.visited += count;
    tracer->weak_entries.left_in_gen1 += leads_to_gen1 ? count : 0;
}

/* The loop is compiled once more for runs with no tags apart, which can be long. */
static void settle(struct tracer *tracer, const struct weak_run *noted) {
    const struct trace *trace = tracer->trace;
    struct weak_run run = *noted;
    if (run.shape.tags[0] || run.shape.tags[1]) {
        settle_entries(tracer, run);
    } else {
        run.shape = (struct entry_shape){.dependent = run.shape.dependent};
        settle_entries(tracer, run);
    }
    if (trace->cycle_marking)
        note_run(&trace->cycle_marking->tracers[tracer->index], run);
}

static void settle_note(void *tracer, const struct weak_run *run) {
    settle(tracer, run);
}

void weak_slots_settle(struct tracer *tracer, size_t share) {
    struct handle_share part = {(unsigned)share, tracer->trace->scope.team->size};
    visit_notes(tracer->trace, part, settle_note, tracer);
}

static void settle_if_short(void *context, const struct weak_run *run) {
    const struct trace *trace = context;
    if (!run->is_short)
        return;
    for_each_key(key, run) {
        count_work(WORK_EDGE, 1);
        update_entry(trace, trace->method->survivor, run, key);
    }
}

void weak_slots_settle_short(const struct trace *trace, size_t share) {
    struct handle_share part = {(unsigned)share, trace->scope.team->size};
    visit_notes(trace, part, settle_if_short, (void *)trace);
}
