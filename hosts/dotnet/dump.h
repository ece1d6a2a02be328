/* Makes the heap readable in a dump that follows an out-of-memory, or that a tool asks for.
 *
 * A debugger can read only the structures of .NET's own collector (dac.h). So from either on, we
 * keep a description of the heap in that form: where the objects are, and copies of the handles and of the
 * finalization queue. It lies outside the heap, and nothing is ever written to the heap for it.
 *
 * The program runs on until the dump, and nothing tells us when that is. So the description is either true
 * or marked as invalid at every moment. It is marked during a pause and made anew at the pause's end, and in
 * between it follows each change that the program makes. If it cannot, it is withdrawn until a later pause.
 * All this takes time, so it ends once the program seems to have recovered.
 *
 * Any thread may enter. Only dump_describe_now and dump_note_out_of_memory stop the program. */
#ifndef HOSTS_DOTNET_DUMP_H
#define HOSTS_DOTNET_DUMP_H

#include "hosts/dotnet/plugin.h"

/* dump_request.c: once the runtime is ready to be suspended. */
void dump_await_requests(void);

/* For the holder of the collection lock. Returns false if the heap should be compacted, which describes it.
 */
bool dump_describe_now(void);

/* For the managed thread whose allocation has failed. */
void dump_note_out_of_memory(size_t bytes, bool is_large);

/* Whether the description is being kept up. The functions below are called only if so. It turns true only
 * while the program is stopped, so a running thread that finds it false may act on that until its next
 * safepoint. Atomic. */
extern bool dump_is_following;

ALWAYS_INLINE bool dump_follows(void) {
    return unlikely(load_relaxed(&dump_is_following));
}

/* With the program stopped. */
void dump_begin_pause(void);
void dump_end_pause(bool is_full);

/* Before the core may take the context's unused room away. */
void dump_leave_context(const struct allocation_context *context);
/* Once the context has its new room. `allocated` is the object that it asked for, or NULL. */
void dump_enter_context(const struct allocation_context *context, struct object *allocated, size_t bytes);

void dump_note_registered(struct object *finalizable);
void dump_note_taken(const struct object *finalizable);

/* After a handle was made, changed or destroyed. */
void dump_note_handle(const struct handle *handle, enum handle_kind kind);

#endif
