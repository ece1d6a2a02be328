/* Returns memory that holds nothing to the system. Running threads and the holder of the collection lock may
 * enter, holding no arena's lock. */
#ifndef CORE_HEAP_TRIM_H
#define CORE_HEAP_TRIM_H

#include "core/heap/commit.h"

/* Discards granules that have no user, up to `bytes`, and returns how much that was. */
size_t trim_idle_granules(struct space *space, size_t bytes);

/* One tick of the timer: discards the granules that have been idle for `ticks` of them. */
void trim_stale_granules(struct space *space, unsigned ticks);

/* Closes the addresses that each arena has retreated from. Under the collection lock, outside any trace. */
void trim_addresses(struct space *space);

/* Discards the free pages of granules that are partly in use, long gaps between objects included. They
 * still count as committed. */
void trim_free_pages(struct space *space);

/* Charges the limit for memory that the program takes outside the reservation, such as for handles.
 *
 * The callers are no safepoints, so they cannot collect and try again. Instead they may draw on the
 * collector's reserve. When half of that is gone the account is overdrawn, and the next allocation collects.
 * Trimming changes the bounds of the arenas, so `may_trim` is only for a thread that a pause would wait for.
 */
bool outside_charge(struct space *space, size_t bytes, bool may_trim);

#endif
