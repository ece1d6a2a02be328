/* Reads the write watch: the pages of gen2 that the program has stored references in.
 *
 * A page's byte is cleared before the page is scanned, so a later store sets it again. .NET's barrier does
 * not order its store before its look at the byte; so beside the program a process-wide fence comes between
 * clearing and scanning. For the holder of the collection lock. */
#ifndef CORE_COLLECT_WATCH_H
#define CORE_COLLECT_WATCH_H

#include "core/collect/collector.h"

typedef void page_scanner(struct worker *worker, uintptr_t from, uintptr_t to);

/* Starts zeroed. */
struct watch_pass {
    struct region *region; /* the last one begun */
    uintptr_t next_page;   /* in it, or 0 if it is done */
    size_t dirty_pages;    /* so far */
};

/* Scans the next few dirty pages. Returns false when the pass has been over the whole heap. */
bool watch_pass_step(struct watch_pass *pass, struct worker *worker, page_scanner *scan,
                     bool program_is_running);

/* A whole pass, in a pause. */
void watch_scan_all(struct worker *worker, page_scanner *scan);

#endif
