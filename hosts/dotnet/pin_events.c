/* See pin_events.h. */
#include "hosts/dotnet/pin_events.h"

#include "core/observe/walk.h"
#include "hosts/dotnet/events.h"

/* The leader writes them, between phases. */
static enum { PINS_UNWANTED, PINS_EXPECTED, PINS_DUE } state;
static enum generation oldest_collected;

void pin_events_expect(enum generation oldest) {
    state = PINS_EXPECTED;
    oldest_collected = oldest;
}

void pin_events_cancel(void) {
    state = PINS_UNWANTED;
}

bool pin_events_are_due(void) {
    return state == PINS_DUE;
}

void pin_events_note_root(struct object **slot, unsigned flags) {
    struct object *object = flags & ROOT_PINNED ? root_object(the_space(), load_relaxed(slot), flags) : NULL;
    if (object && generation_at(&the_space()->map, object) <= oldest_collected)
        SINK(pin, object, slot);
}

static void note_handle(struct handle *handle, enum handle_kind kind, void *unused) {
    pin_events_note_root(&handle->object, ROOT_PINNED);
}

void pin_events_begin_trace(void) {
    if (state != PINS_EXPECTED)
        return;
    state = PINS_DUE;
    unsigned sets = oldest_collected == GEN2 ? SETS_OF(SET_IN_USE) : YOUNG_SETS;
    handles_visit(collector_handles(the_collector()), (struct handle_filter){HANDLES_OF(HANDLE_PINNED), sets},
                  WHOLE_TABLE, note_handle, NULL);
}

void pin_events_end_trace(void) {
    if (state == PINS_DUE)
        state = PINS_UNWANTED;
}
