/* The names that a program has given to a type's fields. They are immutable once copied; any thread. */
#ifndef HOSTS_NATIVE_FIELD_NAMES_H
#define HOSTS_NATIVE_FIELD_NAMES_H

#include <harrow/harrow.h>

/* In order of their offsets from the object's start. The first element stands for all. */
struct field_names {
    const harrow_field *fields;
    size_t count, fixed_count;
    size_t tail_offset, element_bytes; /* the second is 0 for a struct */
};

/* What is wrong with the spec's names, or NULL. Its sizes must have been checked. */
const char *field_names_fault(const harrow_type_spec *spec, size_t tail_offset);

/* How much memory the copy takes: a multiple of 8. */
size_t field_names_bytes(const harrow_type_spec *spec);

/* Returns false if an offset has two names. */
bool field_names_copy(struct field_names *names, const harrow_type_spec *spec, size_t tail_offset,
                      void *memory);

/* The field at that offset of an object, or NULL if it has no name. */
const harrow_field *field_names_find(const struct field_names *names, size_t offset);

#endif
