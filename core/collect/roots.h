/* The roots, cut into tasks: the host's shares, then the shards of the handle table. For the team, in a
 * pause. */
#ifndef CORE_COLLECT_ROOTS_H
#define CORE_COLLECT_ROOTS_H

#include "core/collect/collector.h"
#include "core/heap/lookup.h"

/* Shows the visitor the host's roots, or the strong and pinned handles and the ready queue. */
void roots_gather(struct root_visitor *visitor, size_t task);

/* Returns where an object is now, or will be. */
typedef struct object *forwarder(const struct collector *collector, struct object *object);

/* Updates the host's roots, or the handles of `kinds`. A handle is cleared if the forwarder returns NULL. */
void roots_update(struct worker *worker, enum root_pass pass, unsigned kinds, forwarder *forward,
                  size_t task);

/* Updates the handles of `kinds` in one shard. */
void handles_update(struct collector *collector, unsigned shard, unsigned kinds, forwarder *forward);

/* Updates or clears the entries of the host's weak table. */
void weak_table_update(struct collector *collector, forwarder *forward);

/* The object that a root's value refers to, or NULL. */
static inline struct object *root_object(const struct space *space, struct object *value, unsigned flags) {
    if (flags & ROOT_INTERIOR)
        return object_containing(space, address_of(value));
    return is_reference(&space->map, value) ? value : NULL;
}

#endif
