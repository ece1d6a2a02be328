/* Entering and leaving a runtime that is a library. For the thread itself.
 *
 * Outside, a thread stays attached, in a blocking region and with its stack unscanned. An entry saves that
 * state, or whichever it finds, and leaving puts it back. So entries nest in any way, at any depth. */
#include "hosts/native/native.h"

harrow_thread *harrow_enter(harrow_heap *heap, unsigned flags, harrow_entry *entry) {
    harrow_thread *thread = thread_key_get(heap->current_thread);
    if (thread) {
        *entry = (harrow_entry){thread, thread->state.frames, ++thread->entry_depth, thread->blocking_depth,
                                thread->is_scanned};
        if (thread->blocking_depth) {
            thread->blocking_depth = 1;
            harrow_blocking_end(thread);
        }
        thread->is_scanned |= !(flags & HARROW_ATTACH_EXACT);
    } else if ((thread = harrow_attach(heap, flags))) {
        *entry = (harrow_entry){thread, .depth = ++thread->entry_depth, .blocking_depth = 1};
    } else {
        *entry = (harrow_entry){0};
    }
    return thread;
}

void harrow_leave(harrow_entry *entry) {
    harrow_thread *thread = entry->thread;
    if (!thread)
        return;
    if (thread->id != thread_self() || entry->depth > thread->entry_depth)
        report_fatal("harrow_leave was called on another thread, or after an outer entry had been left");
    if (thread->blocking_depth)
        report_fatal("harrow_leave was called inside a blocking region that began after harrow_enter");
    entry->thread = NULL;
    thread->entry_depth = entry->depth - 1;
    store_relaxed(&thread->state.frames, entry->frames);
    thread->is_scanned = entry->was_scanned;
    if (entry->blocking_depth) {
        harrow_blocking_begin(thread);
        thread->blocking_depth = entry->blocking_depth;
    }
}
