/* See field_names.h. */
#include "hosts/native/field_names.h"

#include "core/heap/object.h"

#include <stdlib.h>
#include <string.h>

static bool are_valid(const harrow_field *fields, size_t count, size_t bytes) {
    if (count && (!fields || count > bytes))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!fields[i].name || fields[i].offset >= bytes)
            return false;
    return true;
}

const char *field_names_fault(const harrow_type_spec *spec, size_t tail_offset) {
    if (spec->fixed_field_count && !(spec->flags & HARROW_TYPE_ARRAY))
        return "fixed_fields is for arrays";
    if (!are_valid(spec->fields, spec->field_count, spec->bytes))
        return "fields is NULL, or has a name that is NULL or an offset past the end";
    if (!are_valid(spec->fixed_fields, spec->fixed_field_count, tail_offset))
        return "fixed_fields is NULL, or has a name that is NULL or an offset past the end";
    return NULL;
}

static harrow_field field_in(const harrow_type_spec *spec, size_t index) {
    return index < spec->fixed_field_count ? spec->fixed_fields[index]
                                           : spec->fields[index - spec->fixed_field_count];
}

size_t field_names_bytes(const harrow_type_spec *spec) {
    size_t bytes = 0;
    for (size_t i = 0; i < spec->fixed_field_count + spec->field_count; i++)
        bytes += sizeof(harrow_field) + strlen(field_in(spec, i).name) + 1;
    return round_up(bytes, WORD_BYTES);
}

static int compare_offsets(const void *left, const void *right) {
    const harrow_field *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

bool field_names_copy(struct field_names *names, const harrow_type_spec *spec, size_t tail_offset,
                      void *memory) {
    harrow_field *fields = memory;
    size_t count = spec->fixed_field_count + spec->field_count;
    *names = spec->flags & HARROW_TYPE_ARRAY
                 ? (struct field_names){fields, count, spec->fixed_field_count, tail_offset, spec->bytes}
                 : (struct field_names){fields, count, .fixed_count = count};
    char *text = (char *)(fields + count);
    for (size_t i = 0; i < count; i++) {
        harrow_field given = field_in(spec, i);
        fields[i] = (harrow_field){given.offset + (i < names->fixed_count ? 0 : tail_offset), text};
        text = stpcpy(text, given.name) + 1;
    }
    qsort(fields, count, sizeof *fields, compare_offsets);
    for (size_t i = 1; i < count; i++)
        if (fields[i].offset == fields[i - 1].offset)
            return false;
    return true;
}

const harrow_field *field_names_find(const struct field_names *names, size_t offset) {
    if (names->element_bytes && offset >= names->tail_offset)
        offset = names->tail_offset + (offset - names->tail_offset) % names->element_bytes;
    return bsearch(&(harrow_field){.offset = offset}, names->fields, names->count, sizeof *names->fields,
                   compare_offsets);
}
