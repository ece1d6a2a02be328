/* Histograms and snapshots under .NET. */
#include "control/server.h"
#include "hosts/dotnet/plugin.h"

/* Only once the runtime allocates is it ready for the collection that a client may ask for. */
void inspection_start(void) {
    control_start(&plugin.instance, (struct inspector){0});
}

void inspection_note_out_of_memory(void) {}
