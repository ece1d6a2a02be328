/* What only a host can tell of a heap, since it owns the types and the roots. It is asked by the leader, in
 * the pause of a blocking collection of gen2. Each name must stay where it is until `end`. */
#ifndef CONTROL_HEAP_GUIDE_H
#define CONTROL_HEAP_GUIDE_H

#include "core/refs/host.h"

/* A host that knows which variable a root is sets `name` before it visits that root. */
struct root_reader {
    struct root_visitor visitor;
    const char *name;
};

#define NOT_IN_ELEMENT SIZE_MAX

struct heap_guide {
    void (*prepare)(void); /* optional: before an inspection that is asked for, outside the collection lock */
    void (*begin)(void);   /* optional, as is the next: before and after each inspection */
    void (*end)(void);

    const char *const *root_kinds; /* their names; handles are not among them */
    unsigned root_kind_count;
    void (*read_roots)(void *self, unsigned kind, struct root_reader *reader);

    const char *(*type_name)(const struct type *type);
    /* NULL if it has none. Sets `element` if the field is one of an array's element. */
    const char *(*field_name)(const struct type *type, size_t offset, size_t *element);
    size_t (*outside_bytes)(const void *object); /* optional */
};

static inline size_t guide_outside_bytes(const struct heap_guide *guide, const void *object) {
    return guide->outside_bytes ? guide->outside_bytes(object) : 0;
}

#endif
