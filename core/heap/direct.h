/* Direct allocation: while most objects outlive the young generations, threads allocate in gen2's gaps, and
 * nothing is young. No card is then needed, so a new object may still be filled in without the barrier.
 *
 * A thread takes a range of a region from its nursery, and fills the gaps in it with no lock. It zeroes a
 * stretch of a gap, and bumps through that inline. When it comes back for more, or is stopped, it lists the
 * stretch: the objects get their start bits and are counted. Until then no collector's thread looks at them.
 *
 * While a cycle marks, a stretch has all of its marks set from the start, so that the markers and the barrier
 * pass over its objects. Listing leaves only the objects' own, and reports their slots to the write watch.
 *
 * The mode changes only in a pause, once every context is retired. For running threads, and in a pause. */
#ifndef CORE_HEAP_DIRECT_H
#define CORE_HEAP_DIRECT_H

#include "core/heap/nursery.h"

/* In every pause that collects. If the mode is on, the pause must leave nothing young. */
void direct_set(struct space *space, bool is_direct);

/* Allocates from what the context holds, zeroing up to `ahead_bytes` ahead. NULL if that has no room. */
struct object *direct_allocate(struct space *space, struct allocation_context *context, size_t bytes,
                               size_t ahead_bytes);

/* Gives the context ranges of about `range_bytes`, until it has room for an object of `bytes`. Their free
 * bytes count against gen2's budget, used or not, and perhaps a little later. Returns false if there is no
 * memory. */
bool direct_find_room(struct space *space, struct allocation_context *context, struct nursery *nursery,
                      size_t bytes, size_t range_bytes);

/* The time that the context has spent in that since the last pause. */
uint64_t direct_searched_ns(const struct allocation_context *context);

/* What the context was charged since the last call. */
size_t direct_take_charged_bytes(struct allocation_context *context);

/* Leaves the context empty. */
void direct_retire(struct space *space, struct allocation_context *context);

/* The generation to tell a program, which expects an object to be in gen0 until it has been through a pause.
 * For a running thread. */
enum generation apparent_generation(const struct space *space, const struct object *object);

/* In a pause: gives back `scratch`, which that uses. */
void direct_clear_scratch(struct space *space, struct region *region);

/* In a pause, once gen2 is marked: the share of the latest allocations that is alive, which is about what
 * would have outlived the young generations. */
double direct_take_survival(struct space *space);

#endif
