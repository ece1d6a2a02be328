/* See digest.h. */
#include "core/observe/digest.h"

/* Field by field, since the padding between them could hold anything. */
static inline void digest_record(const struct collection_record *record) {
    const uint64_t figures[] = {record->generation,         record->reason,
                                record->background,         record->compacted,
                                record->promoted_untraced,  record->pauses[0].start_ns,
                                record->pauses[0].total_ns, record->pauses[1].total_ns,
                                record->allocated_bytes,    record->committed_bytes,
                                record->pinned_objects,     record->dirty_cards,
                                record->young_handles,      record->worker_count};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        simulation_digest(figures[i]);
    for (enum generation generation = GEN0; generation <= GEN2; generation++) {
        simulation_digest(record->condemned_bytes[generation]);
        simulation_digest(record->survived_bytes[generation]);
        simulation_digest(record->budget_bytes[generation]);
    }
}

void digest_observe(void *unused, const struct event *event) {
    (void)unused;
    if (IS_SIMULATED && (event->kind == EVENT_PAUSE_BEGAN || event->kind == EVENT_PAUSE_ENDED))
        simulation_note_pause(event->kind == EVENT_PAUSE_BEGAN);
    else if (IS_SIMULATED && event->kind == EVENT_COLLECTION_ENDED)
        digest_record(event->record);
}
