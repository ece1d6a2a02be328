/* Which addresses of the reservation can be touched, and on what size of page.
 *
 * Each arena is open from its two ends, a little further than it is in use, so the number of mappings does
 * not grow with fragmentation. The large side tables are opened along with it, and never closed: markers may
 * read them for a region that has just been given up. A crash dump has only the open parts, and their entries
 * in those tables. The caller holds the arena's lock. */
#ifndef CORE_HEAP_ACCESS_H
#define CORE_HEAP_ACCESS_H

#include "core/heap/space.h"

/* Both return false if the system refuses. The first opens the arena up to `to`, the second down to `from`.
 */
bool access_open_small(struct space *space, struct arena *arena, uintptr_t to);
bool access_open_large(struct space *space, struct arena *arena, uintptr_t from, bool for_references);

/* A granule for small objects has been committed, and not yet touched. */
void access_note_growth(struct space *space, struct arena *arena);

/* The calling thread has a new large object there, and may now write to it. */
void access_note_published(const struct space *space, struct arena *arena, uintptr_t from, uintptr_t to);

/* Not while a collection counts on room for its copies. */
void access_close_unused(const struct space *space, struct arena *arena);

#endif
