/* The collector's events in traces, as EventListener, dotnet-trace and PerfView get them. While nobody
 * listens, each function that notes something costs one load, and a start a poll besides. */
#ifndef HOSTS_DOTNET_EVENTS_H
#define HOSTS_DOTNET_EVENTS_H

#include "hosts/dotnet/history.h"

#define SINK(method, ...) (RUNTIME(event_sink)->methods->method(RUNTIME(event_sink), __VA_ARGS__))

/* As traces number them. */
enum announced_type { TYPE_BLOCKING, TYPE_BACKGROUND, TYPE_DURING_BACKGROUND };
enum allocation_kind { ALLOCATION_SMALL, ALLOCATION_LARGE, ALLOCATION_PINNED, ALLOCATION_KIND_COUNT };

struct announcement {
    uint64_t index;
    enum generation generation;
    uint32_t reason;
    enum announced_type type;
};

/* LTTng does not tell the runtime when a session starts or ends, so this has the runtime look. It is called
 * as the heap is initialized, and by `events_note_start`. */
void events_poll_sessions(void);

uint32_t events_reason_of(const struct plan *plan);

/* For the holder of the collection lock. A start must be in a pause. */
void events_note_start(const struct announcement *announcement);
void events_note_end(const struct announcement *announcement, const struct collection_record *record);

/* For the managed thread that has just taken `taken_bytes`, of which the object is the first. */
void events_note_allocation(enum allocation_kind kind, size_t taken_bytes, struct object *object,
                            size_t bytes);

/* For the thread that changes the handle. The other two are only for when the first is true. */
bool events_want_handles(void);
void events_note_handle_set(struct handle *handle, struct object *object, int type);
void events_note_handle_destroyed(struct handle *handle);

void fill_event_methods(struct heap_methods *methods);

#endif
