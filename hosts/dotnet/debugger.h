/* What a debugger finds of the collector in a dump. See dump.h for when it is filled. */
#ifndef HOSTS_DOTNET_DEBUGGER_H
#define HOSTS_DOTNET_DEBUGGER_H

#include "hosts/dotnet/dac.h"
#include "hosts/dotnet/plugin.h"

/* Under dump.c's lock, as are the functions. */
extern struct dac_heap debugger_heap;
extern struct dac_finalization debugger_finalization;
extern struct dac_handle_table debugger_handles;

/* What the segments, the finalization queue and the handles are worth. The record of an out-of-memory can
 * always be read. */
enum debugger_view {
    VIEW_NONE,       /* as at first */
    VIEW_COLLECTING, /* they are from before the pause, and marked as invalid, as .NET's own are then */
    VIEW_WHOLE,
};
void debugger_set_view(enum debugger_view view);

static inline struct dac_segment debugger_segment(uintptr_t first_object, uintptr_t end) {
    return (struct dac_segment){end, end, end, end, first_object, .heap = &debugger_heap};
}

#endif
