/* The program's hash tables, which use open addressing. A weak one differs only in the type of its entries:
 * the collector turns a dead value into nil, and a dead key and its value into DEAD_KEY. Such an entry stays
 * taken, so that a search goes on past it, until the table is next rebuilt. */
#include "machine.h"

enum { MIN_CAPACITY = 8 };

value table_new(struct vm *vm, enum kind entries_kind) {
    struct table *table = memory_new_struct(vm, TABLE);
    table->hash = ++vm->table_count * 0x9E3779B1;
    table->entries_kind = entries_kind;
    return from_object(table, TABLE);
}

static struct entry *entries_of(const struct table *table) {
    return ((struct entries *)to_object(table->entries))->at;
}

static size_t hash_of(value key) {
    if (is_number(key))
        return (key ^ key >> 32) * 0x9E3779B97F4A7C15 >> 32;
    if (is_a(key, STRING))
        return ((struct string *)to_object(key))->hash;
    if (!is_a(key, TABLE))
        fail("a key must be a number, a string or a table");
    return ((struct table *)to_object(key))->hash;
}

static struct entry *find_entry(const struct table *table, value key) {
    for (size_t index = hash_of(key);; index++) {
        struct entry *entry = &entries_of(table)[index & (table->capacity - 1)];
        if (entry->key == key || entry->key == NIL)
            return entry;
    }
}

value table_get(const struct table *table, value key) {
    return table->capacity ? find_entry(table, key)->contents : NIL;
}

static void set_entry(struct vm *vm, struct table *table, value key, value contents) {
    struct entry *entry = find_entry(table, key);
    table->count += entry->key == NIL;
    memory_store(vm, &entry->key, key);
    memory_store(vm, &entry->contents, contents);
}

static bool is_in_use(const struct entry *entry) {
    return entry->contents != NIL && entry->key != DEAD_KEY;
}

/* The allocation may move the table, so it is read from its root again afterwards. */
static void rebuild(struct vm *vm, const value *root) {
    struct table *table = to_object(*root);
    size_t count = 0, capacity = MIN_CAPACITY;
    for (size_t i = 0; i < table->capacity; i++)
        count += is_in_use(&entries_of(table)[i]);
    while (capacity < 3 * count)
        capacity *= 2;
    value fresh = from_object(memory_new(vm, table->entries_kind, capacity), HIDDEN);
    table = to_object(*root);
    const struct table old = *table;
    memory_store(vm, &table->entries, fresh);
    table->capacity = (uint32_t)capacity, table->count = 0;
    for (size_t i = 0; i < old.capacity; i++)
        if (is_in_use(&entries_of(&old)[i]))
            set_entry(vm, table, entries_of(&old)[i].key, entries_of(&old)[i].contents);
}

void table_put(struct vm *vm) {
    const value *operands = vm->top - 3;
    const struct table *table = object(operands[0], TABLE);
    if (table->count >= table->capacity / 2)
        rebuild(vm, &operands[0]);
    set_entry(vm, to_object(operands[0]), operands[1], operands[2]);
    vm->top -= 2;
}
