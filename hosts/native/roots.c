/* Registers the program's roots, and reports them to a collection. Running threads change the list of
 * sources; workers read it in a pause. */
#include "hosts/native/stack.h"

#include <search.h>
#include <stdlib.h>

/* ---- Registering ---- */

static int compare_sources(const void *left, const void *right) {
    const struct root_source *a = left, *b = right;
    uintptr_t key_a = a->data == b->data ? (uintptr_t)a->callback : address_of(a->data);
    uintptr_t key_b = a->data == b->data ? (uintptr_t)b->callback : address_of(b->data);
    return (key_a > key_b) - (key_a < key_b);
}

static bool add_source(harrow_heap *heap, struct root_source description) {
    struct root_source *source = malloc(sizeof *source);
    if (!source)
        return false;
    *source = description;
    lock_acquire(&heap->root_lock);
    struct root_source **latest = tsearch(source, &heap->root_index, compare_sources);
    if (latest) {
        source->twin = *latest == source ? NULL : *latest;
        *latest = source;
        if ((source->next = heap->root_sources))
            source->next->previous = source;
        heap->root_sources = source;
    }
    lock_release(&heap->root_lock);
    if (!latest)
        free(source);
    return latest != NULL;
}

static void remove_source(harrow_heap *heap, harrow_root_callback *callback, void *data) {
    lock_acquire(&heap->root_lock);
    struct root_source **latest =
        tfind(&(struct root_source){.callback = callback, .data = data}, &heap->root_index, compare_sources);
    struct root_source *source = latest ? *latest : NULL;
    if (source) {
        if (source->twin)
            *latest = source->twin;
        else
            tdelete(source, &heap->root_index, compare_sources);
        *(source->previous ? &source->previous->next : &heap->root_sources) = source->next;
        if (source->next)
            source->next->previous = source->previous;
    }
    lock_release(&heap->root_lock);
    free(source);
}

bool harrow_add_roots(harrow_thread *thread, void *slots, size_t count) {
    return add_source(thread->heap, (struct root_source){.data = slots, .count = count});
}

bool harrow_add_value_roots(harrow_thread *thread, void *slots, size_t count) {
    return add_source(thread->heap,
                      (struct root_source){.data = slots, .count = count, .holds_values = true});
}

void harrow_remove_roots(harrow_thread *thread, void *slots) {
    remove_source(thread->heap, NULL, slots);
}

bool harrow_add_root_callback(harrow_thread *thread, harrow_root_callback *callback, void *data) {
    return add_source(thread->heap, (struct root_source){.callback = callback, .data = data});
}

void harrow_remove_root_callback(harrow_thread *thread, harrow_root_callback *callback, void *data) {
    remove_source(thread->heap, callback, data);
}

void native_free_roots(harrow_heap *heap) {
    while (heap->root_sources)
        remove_source(heap, heap->root_sources->callback, heap->root_sources->data);
}

/* ---- Reporting ---- */

struct deferred_store {
    struct object **slot, *value;
};

/* A program may report a variable twice, and sliding it twice would be wrong. So new values are stored only
 * once all are known. */
struct harrow_root_visitor {
    struct root_visitor *visitor;
    const struct address_map *map;
    struct deferred_store *stores;
    size_t store_count, store_capacity;
};

static void store_later(harrow_root_visitor *roots, struct object **slot, struct object *value) {
    if (roots->store_count == roots->store_capacity) {
        size_t capacity = 2 * roots->store_capacity + 64;
        struct deferred_store *stores = realloc(roots->stores, capacity * sizeof *stores);
        if (!stores) { /* still right for every root that is reported once */
            *slot = value;
            return;
        }
        roots->stores = stores, roots->store_capacity = capacity;
    }
    roots->stores[roots->store_count++] = (struct deferred_store){slot, value};
}

ALWAYS_INLINE void visit_slots(harrow_root_visitor *roots, void *slots, size_t count, bool holds_values) {
    struct root_visitor *visitor = roots->visitor;
    for (struct object **slot = slots; slot < (struct object **)slots + count; slot++) {
        struct object *value = load_relaxed(slot), *object = value;
        if (!decode_slot(roots->map, holds_values, &object))
            continue;
        struct object *now = object;
        bool is_direct = visitor->pass != ROOTS_SLIDE && value == object;
        visitor->visit(visitor, is_direct ? slot : &now, 0);
        if (now != object && visitor->pass == ROOTS_SLIDE)
            store_later(roots, slot, redirect(value, object, now));
        else if (now != object)
            store_relaxed(slot, redirect(value, object, now));
    }
}

void harrow_visit_roots(harrow_root_visitor *roots, void *slots, size_t count) {
    visit_slots(roots, slots, count, false);
}

void harrow_visit_value_roots(harrow_root_visitor *roots, void *slots, size_t count) {
    visit_slots(roots, slots, count, true);
}

void harrow_visit_conservatively(harrow_root_visitor *roots, const void *start, size_t bytes) {
    scan_conservatively(roots->visitor, roots->map, address_of(start), address_of(start) + bytes);
}

static void visit_frames(harrow_root_visitor *roots, const harrow_thread *thread) {
    for (const harrow_frame *frame = load_relaxed(&thread->state.frames); frame; frame = frame->outer)
        visit_slots(roots, frame->slots, frame->count & ~HARROW_FRAME_OF_VALUES,
                    frame->count & HARROW_FRAME_OF_VALUES);
}

static void visit_thread(harrow_root_visitor *roots, const harrow_thread *thread) {
    if (thread->is_scanned)
        stack_scan(thread, roots->visitor);
    visit_frames(roots, thread);
}

static void visit_source(harrow_root_visitor *roots, const struct root_source *source) {
    if (source->callback)
        source->callback(roots, source->data);
    else
        visit_slots(roots, source->data, source->count, source->holds_values);
}

void native_visit_roots(void *self, struct root_visitor *visitor, unsigned share, unsigned share_count) {
    harrow_heap *heap = self;
    if (visitor->pass == ROOTS_SLIDE && share > 0)
        return;
    if (visitor->pass == ROOTS_SLIDE)
        share_count = 1;
    harrow_root_visitor roots = {.visitor = visitor, .map = &space_of(heap)->map};
    size_t turn = 0;
    for (const harrow_thread *thread = heap->threads; thread; thread = thread->next)
        if (turn++ % share_count == share)
            visit_thread(&roots, thread);
    for (const struct root_source *source = heap->root_sources; source; source = source->next)
        if (turn++ % share_count == share)
            visit_source(&roots, source);
    for (size_t i = 0; i < roots.store_count; i++)
        *roots.stores[i].slot = roots.stores[i].value;
    free(roots.stores);
}

void native_read_roots(harrow_heap *heap, struct root_visitor *visitor, enum native_roots kind) {
    CHECK(visitor->pass == ROOTS_GATHER);
    harrow_root_visitor roots = {.visitor = visitor, .map = &space_of(heap)->map};
    for (const harrow_thread *thread = heap->threads; thread; thread = thread->next) {
        if (kind == ROOTS_IN_STACKS && thread->is_scanned)
            stack_scan(thread, visitor);
        else if (kind == ROOTS_IN_FRAMES)
            visit_frames(&roots, thread);
    }
    for (const struct root_source *source = heap->root_sources; source; source = source->next)
        if (kind == (source->callback ? ROOTS_IN_CALLBACKS : ROOTS_IN_VARIABLES))
            visit_source(&roots, source);
}
