/* A hash table that keeps a value only as long as something else keeps its key, even if the value refers to
 * the key. Keys are objects, compared by identity. */
#ifndef EXAMPLES_LISP_WEAK_TABLE_H
#define EXAMPLES_LISP_WEAK_TABLE_H

#include "lisp.h"

struct weak_entry {
    value key, contents; /* an ephemeron */
    uint32_t hash;       /* 0 in a free entry */
};

struct weak_entries {
    harrow_array header;
    struct weak_entry at[];
};

struct weak_table {
    harrow_object header;
    struct weak_entries *entries; /* a power of two of them, at most half taken */
    size_t taken;                 /* includes those whose key has died */
};

value weak_table_new(struct lisp *lisp);
/* The arguments are slots of the stack. */
value weak_table_get(struct lisp *lisp, value *table, value *key, value *if_missing);
void weak_table_set(struct lisp *lisp, value *table, value *key, value *contents);
/* Counts the keys that no collection has found dead. */
size_t weak_table_count(const struct weak_table *table);

#endif
