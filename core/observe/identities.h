/* Ids that stay with objects from one walk of the heap to the next, kept beside the heap.
 *
 * It knows the objects of the latest walk, by the region where each now is, and follows them by observing
 * pauses. A pause costs it time only for the regions that are condemned, and the end of a marking for a pass
 * over one bitmap. It keeps nothing alive.
 *
 * Its memory, 8 bytes for each object and 1.8% of their regions, counts against the limit, so that budgets
 * leave room for it. But no allocation may fail for it, so it forgets everything when memory runs short. An
 * object that is forgotten gets a new id: no id passes to another object before they all run out.
 *
 * For the holder of the collection lock. */
#ifndef CORE_OBSERVE_IDENTITIES_H
#define CORE_OBSERVE_IDENTITIES_H

#include "core/observe/observer.h"

/* Ids are from 1 and below this. If a walk could reach it, all objects are numbered afresh. */
enum { IDENTITY_BOUND = 2000000000 };

struct identities;

/* NULL if there is no memory. Destroying takes NULL too, and follows the end of the space. */
struct identities *identities_create(struct space *space);
void identities_destroy(struct identities *identities);

/* Must be shown every event from the first walk on. */
void identities_observe(struct identities *identities, const struct event *event);

/* A walk follows a blocking collection of gen2 in its pause, and asks once for each object, in the order of
 * their addresses. One that is not known gets an id above all earlier ones. Without `keeps_ids` the walk
 * takes no memory, and leaves every object unknown. */
void identities_begin_walk(struct identities *identities, size_t object_count, bool keeps_ids);
uint32_t identities_take(struct identities *identities, const struct object *object);

size_t identities_bytes(const struct identities *identities);

#endif
