/* See stack.h. Stacks hold red zones and other threads' variables, so sanitizers must not check these reads.
 */
#include "hosts/native/stack.h"
#include "core/heap/lookup.h"
#include "core/trace/roots.h"
#include "os/pages.h"

#include <signal.h>
#include <stdlib.h>

#define UNCHECKED __attribute__((noinline, no_sanitize("address", "thread")))

enum {
    FIRST_COPY_WORDS = 256,
    FIBER_COPY_BYTES = 64 << 10,
    LEAST_STACK_BYTES = 1 << 10, /* nothing can run on less */
};

/* AddressSanitizer may keep locals in fake frames, which the real frames point to. Weak, as in os/pages.c.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void *__asan_get_current_fake_stack(void);
__attribute__((weak)) void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **from,
                                                         void **to);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static UNCHECKED void scan_fake_frames(const harrow_thread *thread, struct root_visitor *visitor,
                                       uintptr_t from, uintptr_t to) {
    const struct address_map *map = &space_of(thread->heap)->map;
    for (uintptr_t at = from; thread->stack.fake_stack && at < to; at += WORD_BYTES) {
        void *frame_from, *frame_to;
        if (__asan_addr_is_in_fake_stack(thread->stack.fake_stack, *(void *const volatile *)at, &frame_from,
                                         &frame_to))
            visit_ambiguous_words(visitor, map, address_of(frame_from), address_of(frame_to));
    }
}

static void scan_frames(const harrow_thread *thread, struct root_visitor *visitor, uintptr_t from,
                        uintptr_t to) {
    visit_ambiguous_words(visitor, &space_of(thread->heap)->map, from, to);
    scan_fake_frames(thread, visitor, from, to);
}

/* ---- Where a thread stops ---- */

static bool reserve_words(struct stack_copy *copy, size_t count) {
    if (count <= copy->capacity)
        return true;
    size_t capacity = larger(count, 2 * copy->capacity);
    uintptr_t *words = realloc(copy->words, capacity * sizeof *words);
    if (words)
        copy->words = words, copy->capacity = capacity;
    return words != NULL;
}

bool stack_prepare(harrow_thread *thread) {
    if (!thread_stack_bounds(&thread->stack.own_low, &thread->stack.own_high))
        return false;
    thread->stack.own_deepest = thread->stack.own_high;
    return reserve_words(&thread->stack.copy, FIRST_COPY_WORDS);
}

/* The bounds of the first thread's stack only say how far it may grow. If it has no limit, malloc's memory
 * grows into them from below, and a fiber's stack may lie there. */
static bool is_on_own_stack(struct thread_stack *stack, uintptr_t at) {
    if (at >= stack->own_low && at < stack->own_deepest && pages_are_mapped(at, stack->own_high))
        stack->own_deepest = at;
    return at >= stack->own_deepest && at < stack->own_high;
}

/* A signal stack may be an array in a frame of the thread's own, so that is asked first. */
static void note_stop(struct thread_stack *stack, uintptr_t at) {
    stack_t signal_stack;
    bool is_in_handler = sigaltstack(NULL, &signal_stack) == 0 && (signal_stack.ss_flags & SS_ONSTACK);
    stack->is_on_own = !is_in_handler && is_on_own_stack(stack, at);
    stack->from = at;
    if (is_in_handler)
        stack->to = address_of(signal_stack.ss_sp) + signal_stack.ss_size;
    else if (stack->is_on_own)
        stack->to = stack->own_high;
    else
        stack->to = at < stack->exact_from ? stack->exact_from : 0;
    stack->fake_stack = __asan_get_current_fake_stack ? __asan_get_current_fake_stack() : NULL;
}

NEVER_INLINE void stack_leave_in_place(harrow_thread *thread) {
    note_stop(&thread->stack, address_of(__builtin_dwarf_cfa()));
    thread->stack.is_copied = false;
}

/* ---- Copying ---- */

/* Sanitizers replace memcpy, even in a library that was built without them. */
static UNCHECKED void copy_words(uintptr_t *to, const uintptr_t *from, size_t count) {
    typedef uintptr_t word_pair __attribute__((vector_size(2 * WORD_BYTES), aligned(WORD_BYTES), may_alias));
#pragma GCC unroll 8
    for (size_t i = 0; i < count / 2; i++)
        ((word_pair *)to)[i] = ((const volatile word_pair *)from)[i];
    if (count % 2)
        to[count - 1] = ((const volatile uintptr_t *)from)[count - 1];
}

static void hold_reference(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    struct stack_copy *copy = visitor->context;
    (void)flags;
    copy->held_from = copy->held_to ? smaller(copy->held_from, address_of(*slot)) : address_of(*slot);
    copy->held_to = larger(copy->held_to, address_of(*slot) + 1);
}

static void list_reference(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    struct stack_copy *copy = visitor->context;
    if (!copy->held_to && reserve_words(copy, copy->count + 1))
        copy->words[copy->count++] = address_of(*slot);
    else
        hold_reference(visitor, slot, flags);
}

/* Copying every word is quickest. With no memory for that, only those that point into the heap are listed,
 * and of those that still do not fit, the lowest and the highest. Fake frames return too, so they are listed.
 */
static void copy_known_stack(harrow_thread *thread) {
    struct thread_stack *stack = &thread->stack;
    size_t count = (stack->to - stack->from) / WORD_BYTES;
    if (!stack->fake_stack && reserve_words(&stack->copy, count)) {
        copy_words(stack->copy.words, (const uintptr_t *)stack->from, count);
        stack->copy.count = count;
    } else {
        scan_frames(thread, &(struct root_visitor){.visit = list_reference, .context = &stack->copy},
                    stack->from, stack->to);
    }
}

/* Where a fiber's stack ends is not known until a collection has it reported. So the kernel copies what it
 * can read, and the scan leaves out what turns out to lie past the end. With no copy, the whole heap is held.
 */
static void copy_fiber(harrow_thread *thread) {
    struct stack_copy *copy = &thread->stack.copy;
    const struct address_map *map = &space_of(thread->heap)->map;
    if (reserve_words(copy, FIBER_COPY_BYTES / WORD_BYTES))
        copy->count = pages_copy_readable(copy->words, thread->stack.from, FIBER_COPY_BYTES) / WORD_BYTES;
    if (!copy->count)
        copy->held_from = map->base, copy->held_to = map->base + map->bytes;
    scan_fake_frames(thread, &(struct root_visitor){.visit = hold_reference, .context = copy},
                     address_of(copy->words), address_of(copy->words + copy->count));
}

static NEVER_INLINE void copy_outer_frames(harrow_thread *thread) {
    struct thread_stack *stack = &thread->stack;
    note_stop(stack, address_of(__builtin_dwarf_cfa()));
    stack->is_copied = true;
    stack->copy.count = stack->copy.held_to = 0;
    if (stack->to)
        copy_known_stack(thread);
    else
        copy_fiber(thread);
}

NEVER_INLINE void stack_leave_copy(harrow_thread *thread) {
    __builtin_unwind_init();
    copy_outer_frames(thread);
    __asm__ volatile("" ::: "memory"); /* no tail call: the frame must still be there */
}

/* The frames of a deep fiber that lie past its copy were scanned in place, which is right while they stay. */
void stack_take_back(harrow_thread *thread) {
    struct thread_stack *stack = &thread->stack;
    uintptr_t at = address_of(__builtin_dwarf_cfa()), reported_to = load_relaxed(&stack->reported_to);
    if (stack->is_copied && stack->copy.count && at >= stack->from + stack->copy.count * WORD_BYTES &&
        at < reported_to)
        report_fatal(
            "a fiber returned through more than %d KB of frames inside a blocking region, so objects "
            "could be lost; use harrow_call_blocked there",
            FIBER_COPY_BYTES >> 10);
    store_relaxed(&stack->reported_to, 0);
}

/* ---- Scanning ---- */

static void scan_copy(const harrow_thread *thread, struct root_visitor *visitor, size_t most_words) {
    const struct stack_copy *copy = &thread->stack.copy;
    scan_frames(thread, visitor, address_of(copy->words),
                address_of(copy->words + smaller(copy->count, most_words)));
}

static void hold_objects(const struct space *space, struct root_visitor *visitor, uintptr_t from,
                         uintptr_t to) {
    visitor->visit(visitor, &(struct object *){object_at(from)}, ROOT_INTERIOR | ROOT_PINNED);
    for (const struct region *region = NULL;
         (region = space_next_region(space, region)) && region_start(space, region) < to;) {
        if (region_start(space, region) + REGION_BYTES <= from)
            continue;
        for (struct object *object = NULL; (object = region_next_object(space, region, object));)
            if (address_of(object) > from && address_of(object) < to)
                visitor->visit(visitor, &(struct object *){object}, ROOT_PINNED);
    }
}

static void scan_own_stack_below(const harrow_thread *thread, struct root_visitor *visitor, uintptr_t to) {
    scan_frames(thread, visitor, pages_first_written(thread->stack.own_low, to), to);
}

void stack_scan(const harrow_thread *thread, struct root_visitor *visitor) {
    const struct thread_stack *stack = &thread->stack;
    if (visitor->pass != ROOTS_GATHER)
        return;
    if (!stack->to)
        store_relaxed((bool *)&stack->needs_report, true);
    else if (stack->is_copied)
        scan_copy(thread, visitor, SIZE_MAX);
    if (stack->to) /* even beside a copy, since other threads may store into its locals */
        scan_frames(thread, visitor, stack->from, stack->to);
    if (stack->is_copied && stack->copy.held_to)
        hold_objects(space_of(thread->heap), visitor, stack->copy.held_from, stack->copy.held_to);
    if (!stack->is_on_own)
        scan_own_stack_below(thread, visitor, stack->own_high);
}

/* A fiber's stack may be an array in a frame of the thread's own. Then there are more frames below it. */
static void scan_around_fiber(harrow_thread *thread, struct root_visitor *visitor, uintptr_t to) {
    struct thread_stack *stack = &thread->stack;
    if (stack->is_on_own) {
        scan_own_stack_below(thread, visitor, stack->from);
    } else if (!stack->to) {
        store_relaxed(&stack->reported_to, to);
        scan_fake_frames(thread, visitor, stack->from, to);
        if (stack->is_copied)
            scan_copy(thread, visitor, (to - stack->from) / WORD_BYTES);
    }
}

void stack_scan_reported(harrow_heap *heap, struct root_visitor *visitor, uintptr_t from, uintptr_t to) {
    if (visitor->pass != ROOTS_GATHER)
        return;
    visit_ambiguous_words(visitor, &space_of(heap)->map, from, to);
    if (to - from < LEAST_STACK_BYTES)
        return;
    for (harrow_thread *thread = heap->threads; thread; thread = thread->next)
        if (thread->is_scanned && thread->stack.from >= from && thread->stack.from < to)
            scan_around_fiber(thread, visitor, to);
}

void stack_require_known(harrow_thread *thread) {
    struct thread_stack *stack = &thread->stack;
    if (stack->needs_report && !load_relaxed(&stack->reported_to))
        report_fatal(
            "thread %d stopped at %p, on a stack that no root callback reports, so objects could be "
            "lost; pass each fiber's whole stack to harrow_visit_conservatively until its blocking region "
            "has ended, or attach the thread "
            "with HARROW_ATTACH_EXACT",
            thread->os_id, (void *)stack->from);
    stack->needs_report = false;
}
