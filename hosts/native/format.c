/* Translates a heap's format, the kinds of slot, and what trace callbacks report. Any thread may enter. */
#include "hosts/native/native.h"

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
                              wanted.flags & HARROW_FORMAT_NO_HEADER};
    return true;
}

/* ---- Kinds of slot ---- */

static const struct edge_run first_of_kind[] = {
    [HARROW_SLOT_POINTER] = {0, 8, EDGE_STRONG, 0},
    [HARROW_SLOT_VALUE] = {0, 8, EDGE_STRONG, FIRST_HOLDS_VALUE},
    [HARROW_SLOT_WEAK_POINTER] = {0, 8, EDGE_WEAK, 0},
    [HARROW_SLOT_WEAK_VALUE] = {0, 8, EDGE_WEAK, FIRST_HOLDS_VALUE},
    [HARROW_EPHEMERON_POINTER_TO_POINTER] = {0, 16, EDGE_KEY, 0},
    [HARROW_EPHEMERON_POINTER_TO_VALUE] = {0, 16, EDGE_KEY, SECOND_HOLDS_VALUE},
    [HARROW_EPHEMERON_VALUE_TO_POINTER] = {0, 16, EDGE_KEY, FIRST_HOLDS_VALUE},
    [HARROW_EPHEMERON_VALUE_TO_VALUE] = {0, 16, EDGE_KEY, FIRST_HOLDS_VALUE | SECOND_HOLDS_VALUE}};

bool native_is_slot_kind(harrow_slot_kind kind) {
    return (unsigned)kind < sizeof first_of_kind / sizeof *first_of_kind;
}

struct edge_run native_run_of(harrow_slot_kind kind, uintptr_t from, size_t count) {
    struct edge_run first = first_of_kind[kind];
    return (struct edge_run){from, from + count * first.to, first.kind, first.values};
}

/* ---- Trace callbacks ---- */

void native_report_slots(struct slot_report *report, struct object *object) {
    ((const harrow_type *)load_acquire(&object->type))->trace((harrow_tracer *)report, object);
}

void harrow_trace_as(harrow_tracer *tracer, void *slots, size_t count, harrow_slot_kind kind) {
    if (!native_is_slot_kind(kind))
        report_fatal("a trace callback gave harrow_trace_as %d, which is not a kind of slot", (int)kind);
    if (count)
        slot_report_add((struct slot_report *)tracer, native_run_of(kind, address_of(slots), count));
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
