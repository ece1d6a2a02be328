/* The weak table of interned strings. It uses open addressing. */
#include "machine.h"

#include <string.h>

enum { MIN_CAPACITY = 8 };

static uint32_t hash_of_text(const char *text, size_t length) {
    uint32_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = (hash + (unsigned char)text[i]) * 0x9E3779B1, hash ^= hash >> 15;
    return hash;
}

/* The string's atom, or else the free one where it belongs. */
static struct atom *find_atom(struct atoms *atoms, uint32_t hash, const char *text, size_t length) {
    for (size_t index = hash;; index++) {
        struct atom *atom = &atoms->at[index & (atoms->header.length - 1)];
        const struct string *string = atom->hash == hash ? to_object(atom->string) : NULL;
        if (!atom->is_taken ||
            (string && string->header.length == length && memcmp(string->text, text, length) == 0))
            return atom;
    }
}

static void add_atom(struct vm *vm, struct atoms *atoms, value any) {
    const struct string *string = to_object(any);
    struct atom *atom = find_atom(atoms, string->hash, string->text, string->header.length);
    atom->hash = string->hash, atom->is_taken = true;
    memory_store_weak(vm, &atom->string, any);
    vm->taken_atoms++;
}

size_t count_interned(const struct vm *vm) {
    const struct atoms *atoms = to_object(vm->atoms);
    size_t count = 0;
    for (size_t i = 0; atoms && i < atoms->header.length; i++)
        count += atoms->at[i].string != NIL;
    return count;
}

static void rebuild_atoms(struct vm *vm) {
    size_t length = MIN_CAPACITY;
    for (size_t count = count_interned(vm); length < 3 * count;)
        length *= 2;
    struct atoms *fresh = memory_new(vm, ATOMS, length), *old = to_object(vm->atoms);
    vm->taken_atoms = 0;
    for (size_t i = 0; old && i < old->header.length; i++)
        if (old->at[i].string)
            add_atom(vm, fresh, old->at[i].string);
    vm->atoms = from_object(fresh, ATOMS);
}

value intern(struct vm *vm, const char *text, size_t length) {
    if (!vm->atoms || vm->taken_atoms >= ((struct atoms *)to_object(vm->atoms))->header.length / 2)
        rebuild_atoms(vm);
    uint32_t hash = hash_of_text(text, length);
    value known = find_atom(to_object(vm->atoms), hash, text, length)->string;
    if (known)
        return known;
    struct string *string = memory_new(vm, STRING, length);
    string->hash = hash;
    memcpy(string->text, text, length);
    add_atom(vm, to_object(vm->atoms), from_object(string, STRING));
    return from_object(string, STRING);
}
