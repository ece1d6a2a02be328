/* See descriptors.h. */
#include "core/heap/descriptors.h"

size_t descriptor_bytes(size_t run_count) {
    return (2 * run_count + 2) * WORD_BYTES;
}

void descriptor_write_series(struct type *type, const struct edge_run *runs, size_t count) {
    intptr_t *words = (intptr_t *)type;
    words[-1] = (intptr_t)count;
    for (intptr_t i = 0; i < words[-1]; i++) {
        words[-2 - 2 * i] = (intptr_t)runs[i].from;
        words[-3 - 2 * i] = (intptr_t)(runs[i].to - runs[i].from - type->base_bytes);
    }
}

/* A series grows with its object, so it is written as it is in an empty array. */
void descriptor_write_tail(struct type *type, size_t offset, size_t header_bytes) {
    descriptor_write_series(type, &(struct edge_run){offset, type->base_bytes - header_bytes, EDGE_STRONG},
                            1);
}

void descriptor_write_steps(struct type *type, const struct edge_run *runs, size_t count) {
    intptr_t *words = (intptr_t *)type;
    words[-1] = -(intptr_t)count;
    words[-2] = (intptr_t)(ARRAY_ELEMENTS_OFFSET + runs[0].from);
    for (size_t i = 0; i < count; i++) {
        size_t next_offset = i + 1 < count ? runs[i + 1].from : type_element_bytes(type) + runs[0].from;
        words[-3 - (intptr_t)i] =
            (intptr_t)((runs[i].to - runs[i].from) / WORD_BYTES | (next_offset - runs[i].to) << 32);
    }
}

void descriptor_write_custom(struct type *type, const struct custom_layout *layout) {
    ((intptr_t *)type)[-1] = 0;
    ((const struct custom_layout **)type)[-2] = layout;
}
