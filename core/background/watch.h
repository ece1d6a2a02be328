/* Reads the write watch: the pages of gen2 that the program has stored references in.
 *
 * A page's byte is cleared before the page is scanned, so a later store sets it again. That is not enough
 * beside the program. .NET's barrier stores the reference and then looks whether the byte is set already, and
 * a processor may let the look overtake the store: the program would see the byte still set, and the scanner
 * the slot still unchanged. So a process-wide fence comes between clearing and scanning. The native barrier
 * needs it too, where memory order is weak: a marker could otherwise skip a holder whose mark it cannot see
 * yet, while the marker that set the mark reads the old slot. tests/models/watch.pml checks it. For a step of
 * a cycle, or a phase. */
#ifndef CORE_BACKGROUND_WATCH_H
#define CORE_BACKGROUND_WATCH_H

#include "core/background/tasks.h"
#include "core/trace/trace.h"

typedef void page_scanner(struct tracer *tracer, uintptr_t from, uintptr_t to);

/* As a pass begins, with the markers parked: takes all written pages, and perhaps the undecided ones, so that
 * one fence does for them. Each fence interrupts every processor. */
void watch_take_all(const struct region_tasks *tasks, bool takes_undecided);

/* Claims regions until it has scanned a step's worth of taken pages, and adds their number to the atomic
 * `*page_count`. In a pause it also takes those written since, and the deferred ones. Returns false if there
 * was no region left to claim. */
bool watch_scan_some(struct region_tasks *tasks, struct tracer *tracer, page_scanner *scan,
                     size_t *page_count);

#endif
