/* Walks of the whole heap, for whoever wants to look at it. Edges are in core/heap/edges.h. For the leader,
 * in a pause, outside any trace. */
#ifndef CORE_OBSERVE_WALK_H
#define CORE_OBSERVE_WALK_H

#include "core/heap/lookup.h"
#include "core/refs/handles.h"
#include "core/refs/host.h"

typedef void object_visitor(struct object *object, void *context);

/* Every object that no collection has found dead, in the order of their addresses. */
void walk_objects(const struct space *space, object_visitor *visit, void *context);

enum root_kind { ROOT_OF_HOST, ROOT_OF_HANDLE };

/* `slot` only says where the root is: for a conservative one it is a copy. */
typedef void root_observer(struct object *object, const void *slot, enum root_kind kind, void *context);

/* Every object that the host's roots or any handle refers to, weak ones included. */
void walk_roots(const struct space *space, const struct host *host, struct handle_table *handles,
                root_observer *visit, void *context);

/* The object that a root's value refers to, or NULL. */
static inline struct object *root_object(const struct space *space, struct object *value, unsigned flags) {
    if (flags & ROOT_INTERIOR)
        return object_containing(space, address_of(value));
    return is_reference(&space->map, value) ? value : NULL;
}

#endif
