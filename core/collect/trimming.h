/* Gives the heap's memory back to the system. For the holder of the collection lock. */
#ifndef CORE_COLLECT_TRIMMING_H
#define CORE_COLLECT_TRIMMING_H

#include <stdbool.h>

struct collector;

/* Both return memory to the system. The second, which also discards pages that stay counted as committed,
 * does nothing and returns false while gen2 is being collected. */
void collector_release_free_memory(struct collector *collector);
bool collector_discard_free_pages(struct collector *collector);
/* Parts of the first: the blocks that hold no handle, and as much as is committed beyond the soft limit. */
void collector_release_handle_blocks(struct collector *collector);
void collector_keep_to_soft_limit(struct collector *collector);

#endif
