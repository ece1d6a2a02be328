/* See key_table.h. */
#include "os/key_table.h"

#include "os/arithmetic.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_SLOT_BITS = 6, MOST_SLOT_BITS = 32 };

static char *row_at(const struct key_table *table, size_t index) {
    return (char *)table->rows + index * table->row_bytes;
}

/* The one that leads to the key's row, or the empty one that would. */
static uint32_t *slot_of(const struct key_table *table, uint64_t key) {
    size_t at = hash_word(key) >> (64 - table->slot_bits);
    while (table->slots[at] && memcmp(row_at(table, table->slots[at] - 1), &key, sizeof key) != 0)
        at = (at + 1) % ((size_t)1 << table->slot_bits);
    return &table->slots[at];
}

static bool grow(struct key_table *table) {
    unsigned bits = table->slots ? table->slot_bits + 1 : LEAST_SLOT_BITS;
    uint32_t *slots = bits <= MOST_SLOT_BITS ? calloc((size_t)1 << bits, sizeof *slots) : NULL;
    void *rows = slots ? reallocarray(table->rows, (size_t)1 << (bits - 1), table->row_bytes) : NULL;
    if (!rows) {
        free(slots);
        return false;
    }
    free(table->slots);
    table->rows = rows, table->slots = slots, table->slot_bits = bits;
    for (size_t i = 0; i < table->count; i++) {
        uint64_t key;
        memcpy(&key, row_at(table, i), sizeof key);
        *slot_of(table, key) = (uint32_t)i + 1;
    }
    return true;
}

void *key_table_row(struct key_table *table, uint64_t key) {
    uint32_t found = table->slots ? *slot_of(table, key) : 0;
    if (found)
        return row_at(table, found - 1);
    if ((!table->slots || table->count == (size_t)1 << (table->slot_bits - 1)) && !grow(table))
        return NULL;
    *slot_of(table, key) = (uint32_t)++table->count;
    return memcpy(memset(row_at(table, table->count - 1), 0, table->row_bytes), &key, sizeof key);
}

void *key_table_take_rows(struct key_table *table) {
    void *rows = table->rows;
    free(table->slots);
    *table = (struct key_table){.row_bytes = table->row_bytes};
    return rows;
}

void key_table_release(struct key_table *table) {
    free(key_table_take_rows(table));
}
