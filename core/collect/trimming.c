/* See trimming.h. */
#include "core/collect/trimming.h"

#include "core/collect/memory.h"
#include "core/heap/trim.h"

void collector_release_free_memory(struct collector *collector) {
    require_locked(&collector->lock);
    for_each_nursery(nursery, &collector->space) nursery_release_spares(&collector->space, nursery);
    trim_idle_granules(&collector->space, SIZE_MAX);
    trim_addresses(&collector->space);
    collector_release_handle_blocks(collector);
}

void collector_release_handle_blocks(struct collector *collector) {
    require_locked(&collector->lock);
    if (space_cycle_state(&collector->space) == CYCLE_IDLE)
        handles_release_empty_blocks(&collector->handles);
}

void collector_keep_to_soft_limit(struct collector *collector) {
    require_locked(&collector->lock);
    size_t excess_bytes = excess(load_relaxed(&collector->space.account.committed_bytes),
                                 budgeting_soft_limit_bytes(&collector->budgeting));
    if (excess_bytes)
        trim_idle_granules(&collector->space, excess_bytes);
}

bool collector_discard_free_pages(struct collector *collector) {
    require_locked(&collector->lock);
    if (cycle_is_collecting(space_cycle_state(&collector->space)))
        return false;
    trim_free_pages(&collector->space);
    memory_discard_work_stacks(collector);
    if (space_is_small(&collector->space))
        gang_stop(&collector->team.gang);
    return true;
}
