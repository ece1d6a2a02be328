/* Open addressing over dependent handles. Addresses change, so keys are placed by their identity hash.
 * The collector clears the handle of a dead key; its entry stays taken until the table is next rebuilt. */
#include "weak_table.h"

#include "values.h"

enum { MIN_ENTRIES = 8 };

static value key_of(const struct weak_entry *entry) {
    return entry->handle ? harrow_handle_get(entry->handle) : NULL;
}

/* The key's entry, or else the free one where it belongs. */
static struct weak_entry *find(struct weak_entries *entries, value key, uint32_t hash) {
    size_t mask = harrow_length(entries) - 1, index = hash & mask;
    while (entries->at[index].handle && key_of(&entries->at[index]) != key)
        index = (index + 1) & mask;
    return &entries->at[index];
}

static uint32_t hash_of(struct lisp *lisp, value key) {
    if (!is_object(key))
        fail_expecting(lisp, "an object as the key", key);
    return harrow_identity_hash(lisp->thread, key);
}

static void move_living_entries(struct weak_table *table, struct weak_entries *to) {
    table->taken = 0;
    for (size_t i = 0; i < harrow_length(table->entries); i++) {
        struct weak_entry entry = table->entries->at[i];
        if (key_of(&entry)) {
            *find(to, key_of(&entry), entry.hash) = entry;
            table->taken++;
        } else {
            harrow_handle_free(entry.handle);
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
    move_living_entries(table, entries);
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
    return entry->handle ? harrow_handle_get_dependent(entry->handle) : *if_missing;
}

void weak_table_set(struct lisp *lisp, value *table, value *key, value *contents) {
    uint32_t hash = hash_of(lisp, *key);
    make_room(lisp, table);
    struct weak_table *roomy = *table;
    struct weak_entry *entry = find(roomy->entries, *key, hash);
    if (!entry->handle) {
        *entry = (struct weak_entry){harrow_handle_new(lisp->thread, HARROW_HANDLE_DEPENDENT, *key), hash};
        if (!entry->handle)
            fail(lisp, "no memory for another entry in a weak table");
        roomy->taken++;
    }
    harrow_handle_set_dependent(entry->handle, *contents);
}

size_t weak_table_count(const struct weak_table *table) {
    size_t count = 0;
    for (size_t i = 0; i < harrow_length(table->entries); i++)
        count += key_of(&table->entries->at[i]) != NULL;
    return count;
}

/* Handles are outside the heap, so those of a dead table would go on keeping its values. */
void weak_table_finalize(harrow_thread *thread, void *object, void *data) {
    (void)thread, (void)data;
    struct weak_table *table = object;
    for (size_t i = 0; i < harrow_length(table->entries); i++)
        harrow_handle_free(table->entries->at[i].handle);
}
