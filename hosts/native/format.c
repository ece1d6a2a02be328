/* Translates a heap's format, and what trace callbacks report. Any thread may enter. */
#include "hosts/native/native.h"

enum { MAX_TAG_BITS = 6, KNOWN_FLAGS = HARROW_FORMAT_ONLY_TAGGED | HARROW_FORMAT_NO_HEADER };

static const char *fault_in(const harrow_format *format) {
    uint64_t mask = format->address_mask;
    if (format->flags & ~(unsigned)KNOWN_FLAGS)
        return "flags has bits that this version does not know";
    if (!mask)
        return format->prefix_mask || format->prefix || format->tag_bits ||
                       (format->flags & HARROW_FORMAT_ONLY_TAGGED)
                   ? "address_mask must be set for tags"
                   : NULL;
    if ((mask & -mask) != WORD_BYTES || (mask & (mask + WORD_BYTES)))
        return "address_mask must be consecutive bits from bit 3 up";
    if ((format->prefix_mask & mask) || (format->prefix & ~format->prefix_mask))
        return "prefix must lie within prefix_mask, and that outside address_mask";
    if (format->tag_bits > MAX_TAG_BITS || format->tag_shift > UINT64_WIDTH - larger(format->tag_bits, 1) ||
        ((((uint64_t)1 << format->tag_bits) - 1) << format->tag_shift & mask))
        return "tag_shift and tag_bits must give at most 6 bits, outside address_mask";
    if (format->tag_bits &&
        (!format->reference_tags || format->reference_tags >> 1 >> ((1u << format->tag_bits) - 1)))
        return "reference_tags must have a bit for at least one tag, and none beyond the last";
    return NULL;
}

bool native_read_format(const harrow_format *given, struct format *format, harrow_error *error) {
    if (given && !native_check_size("harrow_format", given->size, sizeof *given, error))
        return false;
    harrow_format wanted = given ? *given : (harrow_format){0};
    if (fault_in(&wanted))
        return fail_with(error, "harrow_format: %s", fault_in(&wanted));
    *format = (struct format){{wanted.address_mask, wanted.prefix_mask, wanted.prefix, wanted.tag_shift,
                               (1u << wanted.tag_bits) - 1, wanted.tag_bits ? wanted.reference_tags : 1},
                              wanted.flags & HARROW_FORMAT_ONLY_TAGGED,
                              wanted.flags & HARROW_FORMAT_NO_HEADER};
    return true;
}

/* ---- Trace callbacks ---- */

void native_report_slots(struct slot_report *report, struct object *object) {
    ((const harrow_type *)load_acquire(&object->type))->trace((harrow_tracer *)report, object);
}

static void add_run(harrow_tracer *tracer, void *slots, size_t count, enum edge_kind kind) {
    if (count)
        slot_report_add((struct slot_report *)tracer,
                        (struct edge_run){address_of(slots), address_of(slots) + count * WORD_BYTES, kind});
}

void harrow_trace_slots(harrow_tracer *tracer, void *slots, size_t count) {
    add_run(tracer, slots, count, EDGE_STRONG);
}

void harrow_trace_weak_slots(harrow_tracer *tracer, void *slots, size_t count) {
    add_run(tracer, slots, count, EDGE_WEAK);
}

void harrow_trace_ephemerons(harrow_tracer *tracer, void *pairs, size_t count) {
    add_run(tracer, pairs, 2 * count, EDGE_KEY);
}
