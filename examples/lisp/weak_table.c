/* Open addressing over ephemerons. Addresses change, so keys are placed by their identity hash.
 * The collector clears a dead key and its value; their entry stays taken until the table is next rebuilt. */
#include "weak_table.h"

#include "values.h"

enum { MIN_ENTRIES = 8 };

/* The key's entry, or else the free one where it belongs. */
static struct weak_entry *find(struct weak_entries *entries, value key, uint32_t hash) {
    size_t mask = harrow_length(entries) - 1, index = hash & mask;
    while (entries->at[index].hash && entries->at[index].key != key)
        index = (index + 1) & mask;
    return &entries->at[index];
}

static uint32_t hash_of(struct lisp *lisp, value key) {
    if (!is_object(key))
        fail_expecting(lisp, "an object as the key", key);
    return harrow_identity_hash(lisp->thread, key);
}

static void fill(struct lisp *lisp, struct weak_entry *entry, struct weak_entry contents) {
    harrow_store(lisp->thread, &entry->key, contents.key);
    harrow_store(lisp->thread, &entry->contents, contents.contents);
    entry->hash = contents.hash;
}

static void move_living_entries(struct lisp *lisp, struct weak_table *table, struct weak_entries *to) {
    table->taken = 0;
    for (size_t i = 0; i < harrow_length(table->entries); i++) {
        struct weak_entry entry = table->entries->at[i];
        if (entry.key) {
            fill(lisp, find(to, entry.key, entry.hash), entry);
            table->taken++;
        }
    }
}

static void make_room(struct lisp *lisp, value *slot) {
    struct weak_table *table = *slot;
    if (table->taken < harrow_length(table->entries) / 2)
        return;
    size_t living = weak_table_count(table), length = MIN_ENTRIES;
    while (length < 4 * living)
        length *= 2;
    struct weak_entries *entries = new_array(lisp, WEAK_ENTRIES, length);
    table = *slot;
    move_living_entries(lisp, table, entries);
    harrow_store(lisp->thread, &table->entries, entries);
}

value weak_table_new(struct lisp *lisp) {
    value *entries = keep(lisp, new_array(lisp, WEAK_ENTRIES, MIN_ENTRIES));
    struct weak_table *table = new_object(lisp, WEAK_TABLE);
    table->entries = *entries;
    return release(lisp, entries, table);
}

value weak_table_get(struct lisp *lisp, value *table, value *key, value *if_missing) {
    uint32_t hash = hash_of(lisp, *key);
    const struct weak_entry *entry = find(((struct weak_table *)*table)->entries, *key, hash);
    return entry->hash ? entry->contents : *if_missing;
}

void weak_table_set(struct lisp *lisp, value *table, value *key, value *contents) {
    uint32_t hash = hash_of(lisp, *key);
    make_room(lisp, table);
    struct weak_table *roomy = *table;
    struct weak_entry *entry = find(roomy->entries, *key, hash);
    roomy->taken += !entry->hash;
    fill(lisp, entry, (struct weak_entry){*key, *contents, hash});
}

size_t weak_table_count(const struct weak_table *table) {
    size_t count = 0;
    for (size_t i = 0; i < harrow_length(table->entries); i++)
        count += table->entries->at[i].key != NULL;
    return count;
}
