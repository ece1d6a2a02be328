/* The slots of objects that descriptors cannot describe: weak ones, those of a fixed part with a mixed tail,
 * those with a tag apart, those that the host reports by a callback, and words that only may be references.
 *
 * Every slot has a place in the heap, whose card and page stand for it. That is its own address or, for a
 * slot in memory that the object owns outside the heap, the object's.
 *
 * A callback can only be asked for all of its slots. Asking for each card or page would take quadratic time,
 * so it is asked once in a scan, by whoever first meets any of the object's.
 *
 * Any thread may enter, for an object that it knows to be valid; but only the collector's may if the type has
 * a callback. */
#ifndef CORE_HEAP_CUSTOM_H
#define CORE_HEAP_CUSTOM_H

#include "core/heap/slots.h"

enum edge_kind {
    EDGE_STRONG,
    EDGE_TO_OWNER,  /* from an instance of a collectible type; the object's own address stands for its slot */
    EDGE_AMBIGUOUS, /* stands for a whole run of words, whose targets must stay in place */
    EDGE_WEAK,      /* this and the rest keep nothing alive by themselves: see core/trace/weak_slots.h */
    EDGE_KEY,       /* of an ephemeron */
    EDGE_DEPENDENT,
};

/* Which slots hold values, and not pointers. The second is for an ephemeron's dependent. */
enum { FIRST_HOLDS_VALUE = 1, SECOND_HOLDS_VALUE = 2 };

/* Where the parts of a slot or an ephemeron lie, in bytes from the slot or the key. 0 is for no tag. */
struct entry_shape {
    int32_t dependent, tags[2];
};

/* Consecutive slots, of which EDGE_KEY stands for pairs of a key and its dependent. In a layout `from` and
 * `to` are offsets.
 *
 * A run with a step is different: it has one slot every so many bytes, and a shape. The keys and the
 * dependents of ephemerons are then two runs. */
struct edge_run {
    uintptr_t from, to;
    enum edge_kind kind;
    uint8_t values;
    bool is_short; /* weak, and cleared before finalizable objects are revived */
    uint32_t step_bytes;
    struct entry_shape shape;
};

static inline bool edge_runs_are_alike(const struct edge_run *a, const struct edge_run *b) {
    return a->kind == b->kind && a->values == b->values && a->is_short == b->is_short &&
           a->step_bytes == b->step_bytes;
}

void edge_runs_sort(struct edge_run *runs, size_t count);

enum { INLINE_REPORTED_RUNS = 8 };

/* What a callback has reported. With no memory for all, it is asked again for the rest. */
struct slot_report {
    const struct space *space;
    struct edge_run *runs;
    size_t count, capacity;
    size_t skipped_count, total_count;
    struct edge_run inline_runs[INLINE_REPORTED_RUNS];
};

void slot_report_add(struct slot_report *report, struct edge_run run);

struct custom_layout {
    struct space *space;
    const struct edge_run *fixed, *element; /* within the object, and within each element of its tail */
    size_t fixed_count, element_count;
    uintptr_t cleared_value;                                           /* for weak slots */
    bool is_ambiguous;                                                 /* all of the object is */
    void (*report)(struct slot_report *report, struct object *object); /* optional */
    /* Otherwise a step of a cycle leaves the object to a pause: see watch_defer. */
    bool reports_beside_program;
};

ALWAYS_INLINE const struct custom_layout *custom_layout_of(const struct type *type) {
    DCHECK(type_is_custom(type));
    return ((const struct custom_layout *const *)type)[-2];
}

/* What the range of a visit is, which matters only to callbacks. */
enum visit_range {
    RANGE_OF_OBJECT, /* all of it, or a piece: the reported slots go with the first piece */
    RANGE_IN_SCAN,   /* some cards or pages: they go with the first range in the scan that meets the object */
    RANGE_OF_CARDS,  /* the same, but those in the object are left out unless their own cards were taken */
};

/* Steps through the runs whose places lie in [low, high). It must be taken to its end. */
struct custom_cursor {
    struct edge_run run;   /* the one just found, by address */
    size_t stride;         /* in words, from one of its slots to the next */
    const void *place;     /* that stands for all of them; or NULL, if each is its own */
    bool is_run_taken;     /* set by a visitor of a weak edge that has dealt with the rest of the run too */
    uintptr_t first_key;   /* the range may cut a run of ephemerons, even between a key and its dependent */
    struct object **entry; /* if the run had a step, and is now one of its slots: that or its key */

    const struct custom_layout *layout;
    struct object *object;
    uintptr_t low, high, object_end;
    size_t fixed_index, element_index, element_bytes, reported_index;
    uintptr_t element;
    enum visit_range range;
    struct edge_run reported;       /* what is left of the callback's latest run */
    struct edge_run steps;          /* and of the latest with a step */
    bool is_outside, goes_by_cards; /* that is outside the object; only its slots on taken cards count */
    struct object *word;            /* beside the program: a tagged slot, as it was when it was judged */
    struct slot_report report;
};

void custom_start(struct custom_cursor *cursor, const struct object *object, const struct type *type,
                  uintptr_t low, uintptr_t high, enum visit_range range);
bool custom_next(struct custom_cursor *cursor);

/* In a pause: what is wrong with what the object's callback reports, or NULL. */
const char *custom_report_fault(struct object *object);

#endif
