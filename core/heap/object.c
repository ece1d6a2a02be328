/* Writes reference descriptors. See object.h. */
#include "core/heap/object.h"

size_t descriptor_bytes(size_t reference_count) {
    return (2 * reference_count + 2) * WORD_BYTES;
}

/* How many offsets, from the first, are adjacent. */
static size_t run_length(const size_t *offsets, size_t count) {
    size_t length = 1;
    while (length < count && offsets[length] == offsets[0] + length * WORD_BYTES)
        length++;
    return length;
}

static void write_series(intptr_t *words, size_t offset, size_t run_bytes, size_t base_bytes) {
    intptr_t index = words[-1]++;
    words[-2 - 2 * index] = (intptr_t)offset;
    words[-3 - 2 * index] = (intptr_t)(run_bytes - base_bytes);
}

static void write_steps(intptr_t *words, const size_t *offsets, size_t count, size_t element_bytes) {
    words[-2] = (intptr_t)(ARRAY_ELEMENTS_OFFSET + offsets[0]);
    for (size_t i = 0, length; i < count; i += length) {
        length = run_length(offsets + i, count - i);
        size_t next_offset = i + length < count ? offsets[i + length] : element_bytes + offsets[0];
        size_t skip_bytes = next_offset - offsets[i] - length * WORD_BYTES;
        words[-3 + words[-1]--] = (intptr_t)(length | skip_bytes << 32);
    }
}

void descriptor_write(struct type *type, const size_t *offsets, size_t count) {
    intptr_t *words = (intptr_t *)type;
    size_t element_bytes = (uint16_t)type->flags;
    words[-1] = 0;
    if (count == 0)
        return;
    if (!(type->flags & TYPE_IS_ARRAY)) {
        for (size_t i = 0, length; i < count; i += length) {
            length = run_length(offsets + i, count - i);
            write_series(words, offsets[i], length * WORD_BYTES, type->base_bytes);
        }
    } else if (count * WORD_BYTES == element_bytes) {
        write_series(words, ARRAY_ELEMENTS_OFFSET, 0, type->base_bytes);
    } else {
        write_steps(words, offsets, count, element_bytes);
    }
}
