/* See weak_slots.h. */
#include "core/trace/weak_slots.h"

#include "core/heap/cards.h"
#include "core/trace/ephemerons.h"
#include "core/trace/mark.h"

#include <stdlib.h>

enum { KEPT_CAPACITY = 1024 };

struct weak_slot {
    struct object **slot; /* the first of `count` */
    const void *place;
    uintptr_t cleared_value;
    unsigned count;  /* 2 for an ephemeron */
    unsigned values; /* as in a run */
};

#define for_each_note(note, tracer)                                                                          \
    for (const struct weak_slot *(note) = (tracer)->weak_slots;                                              \
         (note) != (tracer)->weak_slots + (tracer)->weak_count; (note)++)

static const void *place_of(const struct weak_slot *note, unsigned index) {
    return note->place == note->slot ? (const void *)(note->slot + index) : note->place;
}

ALWAYS_INLINE bool decode(const struct trace *trace, const struct weak_slot *note, unsigned index,
                          struct object **word) {
    return decode_slot(&trace->scope.space->map,
                       note->values & (index ? SECOND_HOLDS_VALUE : FIRST_HOLDS_VALUE), word);
}

ALWAYS_INLINE struct object *target_of(const struct trace *trace, const struct weak_slot *note,
                                       unsigned index) {
    struct object *word = load_acquire(&note->slot[index]);
    return decode(trace, note, index, &word) ? word : NULL;
}

ALWAYS_INLINE bool key_lives(const struct trace *trace, const struct weak_slot *note) {
    return trace_target_lives(trace, target_of(trace, note, 0));
}

static void keep_slot(struct tracer *tracer, const struct weak_slot *note, unsigned index) {
    trace_keep_target(tracer, target_of(tracer->trace, note, index));
}

static void defer(const struct space *space, const struct weak_slot *note) {
    if (age_at(&space->map, note->place) == AGE_GEN2)
        watch_defer(space, address_of(note->place), address_of(place_of(note, note->count - 1)) + WORD_BYTES);
}

ALWAYS_INLINE bool append(struct tracer *tracer, const struct weak_slot *note) {
    if (tracer->weak_count == tracer->weak_capacity) {
        size_t capacity = larger(2 * tracer->weak_capacity, KEPT_CAPACITY);
        struct weak_slot *notes = realloc(tracer->weak_slots, capacity * sizeof *notes);
        if (!notes)
            return false;
        tracer->weak_slots = notes, tracer->weak_capacity = capacity;
    }
    tracer->weak_slots[tracer->weak_count++] = *note;
    return true;
}

static void forget_notes(struct tracer *tracer) {
    tracer->weak_count = 0;
    if (tracer->weak_capacity > KEPT_CAPACITY) {
        free(tracer->weak_slots);
        tracer->weak_slots = NULL, tracer->weak_capacity = 0;
    }
}

static void keep_both(struct tracer *tracer, const struct weak_slot *note) {
    for (unsigned i = 0; i < note->count; i++)
        keep_slot(tracer, note, i);
}

/* Marking moves nothing, so it has no more to do for a key that is alive. */
static void note_for_marking(struct tracer *tracer, const struct weak_slot *note) {
    const struct space *space = tracer->trace->scope.space;
    if (key_lives(tracer->trace, note)) {
        if (note->count > 1)
            keep_slot(tracer, note, 1);
    } else if (!space->is_paused) {
        defer(space, note);
    } else if (!append(tracer, note)) {
        keep_both(tracer, note);
    }
}

/* What evacuation does for a strong slot, but for shading. */
static void update_slot(const struct trace *trace, const struct weak_slot *note, unsigned index) {
    struct space *space = trace->scope.space;
    const void *place = place_of(note, index);
    struct object *value = load_acquire(&note->slot[index]), *target = value;
    if (!decode(trace, note, index, &target))
        return;
    struct object *now = trace->method->survivor(trace, target);
    store_release(&note->slot[index], redirect(value, target, now));
    uint8_t age = age_at(&space->map, now), holder_age = age_at(&space->map, place);
    if (age < holder_age)
        (age == AGE_GEN1 ? gen1_card_set : card_set)(space, place, true);
    else if (trace->log_reference && holder_age == AGE_GEN2 && is_tracked(space, now))
        trace->log_reference(space, place, now);
}

static void update_evacuated(const struct tracer *tracer, const struct weak_slot *note) {
    const struct trace *trace = tracer->trace;
    for (unsigned i = 0; i < note->count; i++)
        update_slot(trace, note, i);
    if (trace->cycle_marking)
        note_for_marking(&trace->cycle_marking->tracers[tracer->index], note);
}

static void note_for_evacuation(struct tracer *tracer, const struct weak_slot *note) {
    if (!append(tracer, note)) {
        keep_both(tracer, note);
        update_evacuated(tracer, note);
    } else if (note->count > 1 && key_lives(tracer->trace, note)) {
        keep_slot(tracer, note, 1);
    }
}

void weak_slots_note(struct tracer *tracer, struct edge edge) {
    const struct trace *trace = tracer->trace;
    struct object *word = load_acquire(edge.slot);
    if (!decode_slot(&trace->scope.space->map, edge.holds_value, &word))
        return;
    struct object **slot = edge.slot - (edge.kind == EDGE_DEPENDENT);
    struct weak_slot note = {slot, edge.place == edge.slot ? (const void *)slot : edge.place,
                             edge.cleared_value, edge.kind == EDGE_WEAK ? 1 : 2, edge.values};
    (trace->method == &marking_method ? note_for_marking : note_for_evacuation)(tracer, &note);
    if (unlikely(trace->waiting_keys) && note.count > 1)
        ephemerons_note_met(trace->waiting_keys, target_of(trace, &note, 0), target_of(trace, &note, 1));
}

bool weak_slots_are_noted(const struct trace *trace) {
    for_each_tracer(tracer, trace) {
        if (tracer->weak_count)
            return true;
    }
    return false;
}

void weak_slots_visit_ephemerons(const struct trace *trace, ephemeron_visitor *visit, void *context) {
    for_each_tracer(tracer, trace) {
        for_each_note(note, tracer) {
            if (note->count > 1)
                visit(target_of(trace, note, 0), target_of(trace, note, 1), context);
        }
    }
}

static void settle(const struct tracer *leader, const struct weak_slot *note) {
    if (!key_lives(leader->trace, note)) {
        for (unsigned i = 0; i < note->count; i++)
            store_relaxed(&note->slot[i], object_at(note->cleared_value));
    } else if (leader->trace->method != &marking_method) {
        update_evacuated(leader, note);
    }
}

void weak_slots_settle(struct trace *trace) {
    for_each_tracer(tracer, trace) {
        for_each_note(note, tracer) settle(leading_tracer(trace), note);
        forget_notes(tracer);
    }
}

void weak_slots_defer(struct trace *trace) {
    for_each_tracer(tracer, trace) {
        for_each_note(note, tracer) defer(trace->scope.space, note);
        forget_notes(tracer);
    }
}
