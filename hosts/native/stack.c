/* See stack.h. Stacks hold red zones and other threads' variables, so sanitizers must not check these reads.
 */
#include "hosts/native/stack.h"
#include "core/trace/roots.h"

#include <stdlib.h>

#define UNCHECKED __attribute__((noinline, no_sanitize("address", "thread")))

enum { FIRST_SNAPSHOT_WORDS = 256 };

/* AddressSanitizer may keep locals in fake frames, which the real frames point to. Weak, as in os/pages.c.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void *__asan_get_current_fake_stack(void);
__attribute__((weak)) void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **from,
                                                         void **to);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static bool reserve_words(struct stack_snapshot *snapshot, size_t count) {
    if (count <= snapshot->capacity)
        return true;
    uintptr_t *words = realloc(snapshot->words, count * sizeof *words);
    if (words)
        snapshot->words = words, snapshot->capacity = count;
    return words != NULL;
}

bool stack_prepare(harrow_thread *thread) {
    pthread_attr_t attributes;
    void *low;
    size_t bytes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    pthread_attr_getstack(&attributes, &low, &bytes);
    pthread_attr_destroy(&attributes);
    thread->stack_low = address_of(low);
    thread->stack_high = address_of(low) + bytes;
    return reserve_words(&thread->snapshot, FIRST_SNAPSHOT_WORDS);
}

/* With no memory for a big frame, the top of it is scanned where it is. */
static UNCHECKED void copy_frames(struct stack_snapshot *snapshot, const void *frame_top) {
    const volatile uintptr_t *from = __builtin_dwarf_cfa();
    size_t count = (address_of(frame_top) - address_of((const void *)from)) / WORD_BYTES;
    snapshot->count = reserve_words(snapshot, count) ? count : snapshot->capacity;
    for (size_t i = 0; i < snapshot->count; i++)
        snapshot->words[i] = from[i];
    snapshot->rest_from = address_of((const void *)(from + snapshot->count));
}

UNCHECKED void stack_snapshot(harrow_thread *thread, const void *frame_top) {
    __builtin_unwind_init();
    copy_frames(&thread->snapshot, frame_top);
    thread->snapshot.fake_stack = __asan_get_current_fake_stack ? __asan_get_current_fake_stack() : NULL;
}

void scan_conservatively(struct root_visitor *visitor, const struct address_map *map, uintptr_t from,
                         uintptr_t to) {
    if (visitor->pass == ROOTS_GATHER)
        visit_ambiguous_words(visitor, map, from, to);
}

static UNCHECKED void scan_frames(const harrow_thread *thread, struct root_visitor *visitor, uintptr_t from,
                                  uintptr_t to) {
    const struct address_map *map = &space_of(thread->heap)->map;
    visit_ambiguous_words(visitor, map, from, to);
    for (uintptr_t at = from; thread->snapshot.fake_stack && at < to; at += WORD_BYTES) {
        void *frame_from, *frame_to;
        if (__asan_addr_is_in_fake_stack(thread->snapshot.fake_stack, *(void *const volatile *)at,
                                         &frame_from, &frame_to))
            visit_ambiguous_words(visitor, map, address_of(frame_from), address_of(frame_to));
    }
}

/* A thread that stopped on a fiber's stack has only its snapshot scanned: the program reports the rest. */
void stack_scan(const harrow_thread *thread, struct root_visitor *visitor) {
    const struct stack_snapshot *snapshot = &thread->snapshot;
    if (visitor->pass != ROOTS_GATHER)
        return;
    scan_frames(thread, visitor, address_of(snapshot->words), address_of(snapshot->words + snapshot->count));
    if (snapshot->rest_from >= thread->stack_low && snapshot->rest_from < thread->stack_high)
        scan_frames(thread, visitor, snapshot->rest_from, thread->stack_high);
}
