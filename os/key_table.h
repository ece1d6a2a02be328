/* A growing table of rows, each found by a word such as an address. Rows stay in the order in which they were
 * added, so nothing that is written from them depends on where things lie in memory. For one thread. */
#ifndef OS_KEY_TABLE_H
#define OS_KEY_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* Starts zeroed but for `row_bytes`. A row is a struct whose first member is its key, 8 bytes long. */
struct key_table {
    size_t row_bytes, count;
    void *rows;
    uint32_t *slots; /* a row's index plus 1, or 0; twice as many as there is room for rows */
    unsigned slot_bits;
};

/* Adds a row, zeroed but for its key, if there is none; that may move the others. NULL if there is no memory.
 */
void *key_table_row(struct key_table *table, uint64_t key);

/* Both leave it empty. The caller frees the rows, which are NULL if there are none. */
void *key_table_take_rows(struct key_table *table);
void key_table_release(struct key_table *table);

#endif
