/* A copy of the registrations for finalization, in the layout of .NET's queue. See dump_parts.h.
 *
 * It fills an array from the end. The objects that are ready come last, in reverse order, so the finalizer
 * thread always takes the very last one. New registrations use the room that is left at the front. */
#include "hosts/dotnet/dump_parts.h"

#include "core/heap/direct.h"

enum { SPARE_COUNT = 1 << 16 }; /* for registrations until the next pause */

static struct object **array;

/* A range grows at its front, so each earlier one moves down by putting its last object before its first. A
 * dump that falls in between has an object twice, and misses none. */
static bool insert(enum dac_finalization_range range, struct object *object) {
    struct object ***ends = debugger_finalization.ends;
    if (ends[0] == array)
        return false;
    for (size_t i = 0; i < range; i++) {
        store_release(ends[i] - 1, i + 1 < range ? ends[i + 1][-1] : object);
        store_release(&ends[i], ends[i] - 1);
    }
    return true;
}

bool dump_finalization_add(struct object *object) {
    return insert(DAC_REGISTERED_GEN0 - apparent_generation(the_space(), object), object);
}

bool dump_finalization_take(const struct object *object) {
    struct object ***ends = debugger_finalization.ends;
    if (ends[DAC_READY] == ends[DAC_READY - 1] || ends[DAC_READY][-1] != object)
        return false;
    store_release(&ends[DAC_READY], ends[DAC_READY] - 1);
    return true;
}

/* The array was sized for all of these. */
static void add_unless_ready(struct handle *registration, enum handle_kind kind, void *unused) {
    if (!registration_is_ready(registration))
        CHECK(dump_finalization_add(registration->object));
}

bool dump_finalization_make(void) {
    const struct handle_table *table = collector_handles(the_collector());
    size_t count = SPARE_COUNT + handles_count(table, HANDLES_OF(HANDLE_FINALIZABLE));
    if (!(array = (struct object **)dump_memory_take(count * WORD_BYTES, WORD_BYTES)))
        return false;
    for (size_t i = 0; i < DAC_FINALIZATION_RANGE_COUNT; i++)
        debugger_finalization.ends[i] = array + count;
    const struct ready_queue *queue = &collector_finalization(the_collector())->queue;
    for (const struct handle *ready = queue->first; ready;
         ready = ready == queue->last ? NULL : ready->next_ready)
        CHECK(insert(DAC_READY, ready->object));
    handles_visit(table, (struct handle_filter){HANDLES_OF(HANDLE_FINALIZABLE), SETS_OF(SET_IN_USE)},
                  WHOLE_TABLE, add_unless_ready, NULL);
    return true;
}

void dump_finalization_forget(void) {
    debugger_finalization = (struct dac_finalization){0};
}
