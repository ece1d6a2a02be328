/* Touches memory before a pause or the program needs it. Any thread may enter, holding no arena's lock. */
#ifndef CORE_HEAP_TOUCHING_H
#define CORE_HEAP_TOUCHING_H

#include "core/heap/space.h"

/* A fault on a huge page takes 0.1 ms, and up to 10 in a virtual machine, which no pause can afford. So
 * vacant regions are touched ahead: by the timer if it finds a processor to spare, and otherwise by the
 * threads that allocate. No pause need wait for either.
 *
 * When they run low, the pool rings `needs_care`, and the timer should then call this. It returns false if it
 * gave way to another thread. */
bool touch_ahead(struct space *space);

/* For the timer too: moves the first pages of an arena that has outgrown them to huge ones. */
void touch_collapse_first_pages(struct space *space);

/* If pool_is_scarce says so, a thread that allocates should call this, in a blocking region. It returns false
 * if there was nothing to touch. */
bool touch_granule(struct space *space, unsigned arena_index);

/* If `start` begins a region, writes to the pages of its bitmaps, and changes nothing. A page that is read
 * before it is ever written faults twice, and interrupts the other processors. */
void touch_bitmaps(const struct space *space, uintptr_t start);
/* The same for the bits of one object. */
void touch_bitmap_words(const struct space *space, uintptr_t address);

#endif
