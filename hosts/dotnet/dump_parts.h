/* The parts of the description that dump.c keeps, each in a file of its own. For the holder of its lock.
 *
 * Each part is made with the program stopped and every context retired, and then follows the program's
 * changes. A function returns false if it has no room; the part is then no longer whole, and must be
 * forgotten. */
#ifndef HOSTS_DOTNET_DUMP_PARTS_H
#define HOSTS_DOTNET_DUMP_PARTS_H

#include "hosts/dotnet/debugger.h"

/* dump_memory.c. What is taken is zeroed, or NULL. It is released together, once every part is forgotten. */
void *dump_memory_take(size_t bytes, size_t alignment_bytes);
void dump_memory_release(void);

/* dump_segments.c */
bool dump_segments_make(void);
bool dump_segments_met_damage(void); /* an object with no type, in the latest making */
void dump_segments_forget(void);
void dump_segments_leave(const struct allocation_context *context);
bool dump_segments_enter(const struct allocation_context *context, struct object *allocated, size_t bytes);

/* dump_handles.c */
bool dump_handles_make(void);
void dump_handles_forget(void);
bool dump_handles_update(const struct handle *handle, enum handle_kind kind);

/* dump_finalization.c */
bool dump_finalization_make(void);
void dump_finalization_forget(void);
bool dump_finalization_add(struct object *object);
bool dump_finalization_take(const struct object *object);

#endif
