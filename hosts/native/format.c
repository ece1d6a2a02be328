/* Translates a heap's format, the kinds of slot, and what trace callbacks report. Any thread may enter. */
#include "hosts/native/native.h"

#include <string.h>

enum { MAX_TAG_BITS = 6 };

static const char *fault_in(const harrow_tagging *values) {
    uint64_t mask = values->address_mask;
    if (!mask)
        return values->prefix_mask || values->prefix || values->tag_bits || values->reference_tags
                   ? "address_mask must be set for tags"
                   : NULL;
    if ((mask & -mask) != WORD_BYTES || (mask & (mask + WORD_BYTES)))
        return "address_mask must be consecutive bits from bit 3 up";
    if ((values->prefix_mask & mask) || (values->prefix & ~values->prefix_mask))
        return "prefix must lie within prefix_mask, and that outside address_mask";
    if (values->tag_bits > MAX_TAG_BITS || values->tag_shift > UINT64_WIDTH - larger(values->tag_bits, 1) ||
        ((((uint64_t)1 << values->tag_bits) - 1) << values->tag_shift & mask))
        return "tag_shift and tag_bits must give at most 6 bits, outside address_mask";
    if (values->tag_bits &&
        (!values->reference_tags || values->reference_tags >> 1 >> ((1u << values->tag_bits) - 1)))
        return "reference_tags must have a bit for at least one tag, and none beyond the last";
    return NULL;
}

_Static_assert((int)HARROW_TAG_REFERENCE == TAG_REFERENCE && (int)HARROW_TAG_NEVER_WEAK == TAG_NEVER_WEAK,
               "the public meanings are the core's");

static bool read_tag_bytes(const harrow_tag_bytes *given, struct tag_bytes *tags, harrow_error *error) {
    if (!given->meanings)
        return true;
    *tags = (struct tag_bytes){true, .cleared = given->cleared, .dead_key = given->dead_key};
    memcpy(tags->meanings, given->meanings, sizeof tags->meanings);
    for (size_t tag = 0; tag < sizeof tags->meanings; tag++)
        if (tags->meanings[tag] > TAG_NEVER_WEAK)
            return fail_with(error, "harrow_format: in tag_bytes, meanings[%zu] is no harrow_tag_meaning",
                             tag);
    return (!tags->meanings[tags->cleared] && !tags->meanings[tags->dead_key]) ||
           fail_with(error, "harrow_format: in tag_bytes, cleared and dead_key must mean no reference");
}

bool native_read_format(const harrow_format *given, struct format *format, harrow_error *error) {
    if (given && !native_check_size("harrow_format", given->size, sizeof *given, error))
        return false;
    harrow_format wanted = given ? *given : (harrow_format){0};
    const harrow_tagging *values = &wanted.values;
    if (wanted.flags & ~(unsigned)HARROW_FORMAT_NO_HEADER)
        return fail_with(
            error, "harrow_format: flags has bits that this version does not know; tags go in `values`");
    if (fault_in(values))
        return fail_with(error, "harrow_format: in values, %s", fault_in(values));
    *format = (struct format){{values->address_mask, values->prefix_mask, values->prefix, values->tag_shift,
                               (1u << values->tag_bits) - 1, values->tag_bits ? values->reference_tags : 1},
                              .omits_header = wanted.flags & HARROW_FORMAT_NO_HEADER};
    return read_tag_bytes(&wanted.tag_bytes, &format->tag_bytes, error);
}

/* ---- Kinds of slot ---- */

static const struct edge_run first_of_kind[] = {
    [HARROW_SLOT_POINTER] = {0, 8, EDGE_STRONG, .values = 0},
    [HARROW_SLOT_VALUE] = {0, 8, EDGE_STRONG, .values = FIRST_HOLDS_VALUE},
    [HARROW_SLOT_WEAK_POINTER] = {0, 8, EDGE_WEAK, .values = 0},
    [HARROW_SLOT_WEAK_VALUE] = {0, 8, EDGE_WEAK, .values = FIRST_HOLDS_VALUE},
    [HARROW_EPHEMERON_POINTER_TO_POINTER] = {0, 16, EDGE_KEY, .values = 0},
    [HARROW_EPHEMERON_POINTER_TO_VALUE] = {0, 16, EDGE_KEY, .values = SECOND_HOLDS_VALUE},
    [HARROW_EPHEMERON_VALUE_TO_POINTER] = {0, 16, EDGE_KEY, .values = FIRST_HOLDS_VALUE},
    [HARROW_EPHEMERON_VALUE_TO_VALUE] = {0, 16, EDGE_KEY, .values = FIRST_HOLDS_VALUE | SECOND_HOLDS_VALUE},
    [HARROW_SLOT_SHORT_WEAK_POINTER] = {0, 8, EDGE_WEAK, .values = 0, .is_short = true},
    [HARROW_SLOT_SHORT_WEAK_VALUE] = {0, 8, EDGE_WEAK, .values = FIRST_HOLDS_VALUE, .is_short = true}};

static bool is_slot_kind(harrow_slot_kind kind) {
    return (unsigned)kind < sizeof first_of_kind / sizeof *first_of_kind;
}

static bool lies_within(size_t offset, int distance, size_t bytes, size_t from, size_t to) {
    size_t start = offset + (size_t)(ptrdiff_t)distance;
    return start >= from && start <= to && bytes <= to - start;
}

static bool is_in_word(int distance, int to_word) {
    return distance >= to_word && distance - WORD_BYTES < to_word;
}

const char *native_fault_in_slot(const struct space *space, const harrow_slot *slot, size_t from, size_t to) {
    if (!is_slot_kind(slot->kind))
        return "has a kind that this version does not know";
    bool is_pair = first_of_kind[slot->kind].kind == EDGE_KEY;
    int to_dependent = is_pair && !slot->to_dependent ? WORD_BYTES : slot->to_dependent;
    if (!is_pair && (slot->to_dependent || slot->to_dependent_tag))
        return "has a dependent for a slot that is no ephemeron";
    if (slot->offset < from)
        return slot->offset ? "has an offset inside the harrow_array"
                            : "has a reference at offset 0, where the harrow_object must be";
    if (slot->offset % WORD_BYTES || to_dependent % WORD_BYTES ||
        !lies_within(slot->offset, 0, WORD_BYTES, from, to) ||
        !lies_within(slot->offset, to_dependent, WORD_BYTES, from, to))
        return "has an offset that is not 8-aligned, or is past the end";
    if ((slot->to_tag || slot->to_dependent_tag) && !space->tag_bytes.are_defined)
        return "has a tag, but the heap's format has no tag_bytes";
    const int to_tags[] = {slot->to_tag, slot->to_dependent_tag};
    for (size_t i = 0; i < 2; i++)
        if (to_tags[i] && (!lies_within(slot->offset, to_tags[i], 1, from, to) || is_in_word(to_tags[i], 0) ||
                           is_in_word(to_tags[i], to_dependent)))
            return "has a tag that is out of bounds, or inside its slot";
    return NULL;
}

/* Ephemerons that lie apart need no tag to take steps. Nor does any other slot, but it is slower so. */
size_t native_runs_of(const harrow_slot *slot, uintptr_t structs, size_t count, size_t bytes,
                      struct edge_run runs[2]) {
    struct edge_run run = first_of_kind[slot->kind];
    int to_dependent = slot->to_dependent ? slot->to_dependent : WORD_BYTES;
    bool is_plain = !slot->to_tag && !slot->to_dependent_tag && to_dependent == WORD_BYTES &&
                    (count == 1 || bytes == run.to);
    run.from = structs + slot->offset;
    run.to = run.from + (count - 1) * bytes + (is_plain ? run.to : WORD_BYTES);
    if (!is_plain) {
        run.step_bytes = (uint32_t)bytes;
        run.shape = (struct entry_shape){to_dependent, {slot->to_tag, slot->to_dependent_tag}};
    }
    runs[0] = run;
    if (is_plain || run.kind != EDGE_KEY)
        return 1;
    run.from += (uintptr_t)(intptr_t)to_dependent, run.to += (uintptr_t)(intptr_t)to_dependent;
    run.kind = EDGE_DEPENDENT;
    runs[1] = run;
    return 2;
}

void native_require_slot(const struct space *space, const char *caller, const harrow_slot *slot, size_t count,
                         size_t bytes) {
    const char *fault = bytes > INT32_MAX || (count > 1 && bytes % WORD_BYTES)
                            ? "is in a struct whose size is not a multiple of 8, or is 2 GiB or more"
                            : native_fault_in_slot(space, slot, 0, bytes);
    if (fault)
        report_fatal("a callback gave %s a slot that %s", caller, fault);
}

/* ---- Trace callbacks ---- */

void native_report_slots(struct slot_report *report, struct object *object) {
    ((const harrow_type *)load_acquire(&object->type))->trace((harrow_tracer *)report, object);
}

void harrow_trace_as(harrow_tracer *tracer, void *slots, size_t count, harrow_slot_kind kind) {
    if (!is_slot_kind(kind))
        report_fatal("a trace callback gave harrow_trace_as %d, which is not a kind of slot", (int)kind);
    struct edge_run run = first_of_kind[kind];
    run.from = address_of(slots), run.to = run.from + count * run.to;
    if (count)
        slot_report_add((struct slot_report *)tracer, run);
}

void harrow_trace_each(harrow_tracer *tracer, void *structs, size_t count, size_t bytes,
                       const harrow_slot *slot) {
    struct slot_report *report = (struct slot_report *)tracer;
    struct edge_run runs[2];
    native_require_slot(report->space, __func__, slot, count, bytes);
    for (size_t i = 0, run_count = count ? native_runs_of(slot, address_of(structs), count, bytes, runs) : 0;
         i < run_count; i++)
        slot_report_add(report, runs[i]);
}

void harrow_trace_slots(harrow_tracer *tracer, void *slots, size_t count) {
    harrow_trace_as(tracer, slots, count, HARROW_SLOT_POINTER);
}

void harrow_trace_weak_slots(harrow_tracer *tracer, void *slots, size_t count) {
    harrow_trace_as(tracer, slots, count, HARROW_SLOT_WEAK_POINTER);
}

void harrow_trace_ephemerons(harrow_tracer *tracer, void *pairs, size_t count) {
    harrow_trace_as(tracer, pairs, count, HARROW_EPHEMERON_POINTER_TO_POINTER);
}
