/* See descriptors.h. */
#include "core/heap/descriptors.h"

size_t descriptor_bytes(size_t run_count) {
    return (2 * run_count + 2 + EXTENSION_WORDS) * WORD_BYTES;
}

static bool any_holds_values(const struct edge_run *runs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (runs[i].values)
            return true;
    return false;
}

static uintptr_t flag_for_values(struct edge_run run) {
    return run.values ? RUN_HOLDS_VALUES : 0;
}

/* A series grows with its object unless it is flagged as fixed, so it is written as it is in an empty array.
 */
static void write_series(struct type *type, const struct edge_run *runs, size_t count, size_t fixed_count) {
    intptr_t *words = (intptr_t *)type - (fixed_count || any_holds_values(runs, count) ? EXTENSION_WORDS : 0);
    words[-1] = (intptr_t)count;
    for (intptr_t i = 0; i < words[-1]; i++) {
        bool is_fixed = (size_t)i < fixed_count;
        words[-2 - 2 * i] =
            (intptr_t)(runs[i].from | flag_for_values(runs[i]) | (is_fixed ? RUN_IS_FIXED : 0));
        words[-3 - 2 * i] = (intptr_t)(runs[i].to - runs[i].from - (is_fixed ? 0 : type->base_bytes));
    }
}

void descriptor_write_series(struct type *type, const struct edge_run *runs, size_t count) {
    write_series(type, runs, count, type->flags & TYPE_IS_ARRAY ? count : 0);
}

void descriptor_write_tail(struct type *type, const struct edge_run *runs, size_t count) {
    write_series(type, runs, count, count - 1);
}

void descriptor_write_steps(struct type *type, const struct edge_run *runs, size_t count) {
    intptr_t *words = (intptr_t *)type - (any_holds_values(runs, count) ? EXTENSION_WORDS : 0);
    words[-1] = -(intptr_t)count;
    words[-2] = (intptr_t)(ARRAY_ELEMENTS_OFFSET + runs[0].from);
    for (size_t i = 0; i < count; i++) {
        size_t next_offset = i + 1 < count ? runs[i + 1].from : type_element_bytes(type) + runs[0].from;
        words[-3 - (intptr_t)i] = (intptr_t)((runs[i].to - runs[i].from) / WORD_BYTES |
                                             ((next_offset - runs[i].to) | flag_for_values(runs[i])) << 32);
    }
}

void descriptor_write_custom(struct type *type, const struct custom_layout *layout) {
    ((const struct custom_layout **)type)[-2] = layout;
}
