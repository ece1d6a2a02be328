/* Registers the program's roots, and reports them to a collection. Running threads change the list of
 * sources; workers read it in a pause. */
#include "hosts/native/stack.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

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
        return fail_with(NULL, "out of memory for more roots");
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
    return latest || fail_with(NULL, "out of memory for more roots");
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

enum { INLINE_STORES = 256 };

struct weak_pass {
    bool is_for_short;
    weak_visitor *visit;
    void *context;
};

/* A program may report a variable twice, and sliding it twice would be wrong. So new values are stored only
 * once all are known. With no memory for so many, the roots are visited in several rounds, each of which
 * moves only the variables in the next range of addresses. */
struct harrow_root_visitor {
    harrow_heap *heap;
    struct root_visitor *visitor;
    const struct address_map *map;
    const struct weak_pass *weak; /* or NULL, in the passes for the other roots */
    uintptr_t low, high;          /* the range; this and the rest are for a slide */
    struct deferred_store *stores;
    size_t store_count, store_capacity;
};

static bool grow_stores(harrow_root_visitor *roots) {
    CHECK(roots->store_capacity >= INLINE_STORES);
    bool is_inline = roots->store_capacity == INLINE_STORES;
    struct deferred_store *stores =
        realloc(is_inline ? NULL : roots->stores, 2 * roots->store_capacity * sizeof *stores);
    if (!stores)
        return false;
    if (is_inline)
        memcpy(stores, roots->stores, INLINE_STORES * sizeof *stores);
    roots->stores = stores, roots->store_capacity *= 2;
    return true;
}

static int compare_stores(const void *left, const void *right) {
    const struct deferred_store *a = left, *b = right;
    return (a->slot > b->slot) - (a->slot < b->slot);
}

/* Keeps one store for each variable, up to half as many as fit. The range then ends before the others. */
static void narrow_range(harrow_root_visitor *roots) {
    struct deferred_store *stores = roots->stores;
    qsort(stores, roots->store_count, sizeof *stores, compare_stores);
    size_t count = 1;
    for (size_t i = 1; i < roots->store_count; i++)
        if (stores[i].slot != stores[count - 1].slot)
            stores[count++] = stores[i];
    roots->store_count = smaller(count, roots->store_capacity / 2);
    if (roots->store_count < count)
        roots->high = address_of(stores[roots->store_count].slot);
}

static bool is_in_range(const harrow_root_visitor *roots, struct object **slot) {
    return address_of(slot) >= roots->low && address_of(slot) < roots->high;
}

static void store_later(harrow_root_visitor *roots, struct object **slot, struct object *value) {
    if (roots->store_count == roots->store_capacity && !grow_stores(roots))
        narrow_range(roots);
    if (is_in_range(roots, slot))
        roots->stores[roots->store_count++] = (struct deferred_store){slot, value};
}

/* It may be a number, so this is no fault. */
void native_warn_if_tagged(harrow_heap *heap, const void *word, const char *holder) {
    const struct address_map *map = &space_of(heap)->map;
    if (!is_reference(map, word) && decode_slot(map, true, &(struct object *){(struct object *)word}) &&
        !exchange_ordered(&heap->has_warned_of_tags, true))
        report_warning("a %s for pointers holds %p, which looks like a tagged reference; it keeps nothing "
                       "alive and is not updated unless the %s is for values",
                       holder, word, holder);
}

ALWAYS_INLINE void visit_slots(harrow_root_visitor *roots, void *slots, size_t count, bool holds_values) {
    struct root_visitor *visitor = roots->visitor;
    if (roots->weak)
        return;
    for (size_t i = 0; unlikely(roots->heap->instance.fixed.verify) && !holds_values && i < count; i++)
        native_warn_if_tagged(roots->heap, load_relaxed((void **)slots + i), "root");
    for (struct object **slot = slots; slot < (struct object **)slots + count; slot++) {
        struct object *value = load_relaxed(slot), *object = value;
        if (!decode_slot(roots->map, holds_values, &object) ||
            (visitor->pass == ROOTS_SLIDE && !is_in_range(roots, slot)))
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

static void visit_weak_slot(harrow_root_visitor *roots, const struct edge_run *run, struct object **slot) {
    const struct tag_bytes *tags = &space_of(roots->heap)->tag_bytes;
    struct object *value = *slot, *object = value;
    if (!roots->weak && roots->visitor->pass == ROOTS_SLIDE)
        visit_slots(roots, (void *)slot, 1, run->values);
    if (!roots->weak || roots->weak->is_for_short != run->is_short ||
        !decode_slot(roots->map, run->values, &object))
        return;
    struct object *now = roots->weak->visit(object, roots->weak->context);
    *slot = now ? redirect(value, object, now) : NULL;
    if (!now && run->shape.tags[0])
        ((uint8_t *)slot)[run->shape.tags[0]] = run->is_short ? tags->cleared : tags->dead_key;
}

void harrow_visit_each(harrow_root_visitor *roots, void *structs, size_t count, size_t bytes,
                       const harrow_slot *slot) {
    const struct space *space = space_of(roots->heap);
    struct edge_run runs[2];
    native_require_slot(space, __func__, slot, count, bytes);
    native_runs_of(slot, 0, 1, bytes, runs);
    if (runs->kind == EDGE_KEY)
        report_fatal("a root callback gave harrow_visit_each an ephemeron, which must be in an object");
    if (runs->kind == EDGE_WEAK)
        store_relaxed(&roots->heap->has_weak_roots, true);
    for (size_t i = 0; i < count; i++) {
        uint8_t *at = (uint8_t *)structs + i * bytes + slot->offset;
        enum tag_meaning meaning = slot->to_tag ? space->tag_bytes.meanings[at[slot->to_tag]] : TAG_REFERENCE;
        if (meaning == TAG_REFERENCE && runs->kind == EDGE_WEAK)
            visit_weak_slot(roots, runs, (struct object **)at);
        else if (meaning != TAG_NO_REFERENCE)
            visit_slots(roots, at, 1, runs->values);
    }
}

void harrow_visit_conservatively(harrow_root_visitor *roots, const void *start, size_t bytes) {
    if (!roots->weak)
        stack_scan_reported(roots->heap, roots->visitor, address_of(start), address_of(start) + bytes);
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

static void visit_share(harrow_root_visitor *roots, const harrow_heap *heap, unsigned share,
                        unsigned share_count) {
    size_t turn = 0;
    for (const harrow_thread *thread = heap->threads; thread; thread = thread->next)
        if (context_root_share(space_of(roots->heap), &thread->context, turn++, share_count) == share)
            visit_thread(roots, thread);
    for (const struct root_source *source = heap->root_sources; source; source = source->next)
        if (turn++ % share_count == share)
            visit_source(roots, source);
}

static void slide_all(harrow_root_visitor roots, const harrow_heap *heap) {
    struct deferred_store inline_stores[INLINE_STORES];
    roots.stores = inline_stores, roots.store_capacity = INLINE_STORES;
    while (roots.high != UINTPTR_MAX) {
        roots.low = roots.high, roots.high = UINTPTR_MAX, roots.store_count = 0;
        visit_share(&roots, heap, 0, 1);
        for (size_t i = 0; i < roots.store_count; i++)
            *roots.stores[i].slot = roots.stores[i].value;
    }
    if (roots.stores != inline_stores)
        free(roots.stores);
}

void native_visit_roots(void *self, struct root_visitor *visitor, unsigned share, unsigned share_count) {
    harrow_heap *heap = self;
    harrow_root_visitor roots = {.heap = heap, .visitor = visitor, .map = &space_of(heap)->map};
    if (visitor->pass != ROOTS_SLIDE)
        visit_share(&roots, heap, share, share_count);
    else if (share == 0)
        slide_all(roots, heap);
}

void native_visit_weak_roots(void *self, bool are_short, weak_visitor *visit, void *context) {
    harrow_heap *heap = self;
    harrow_root_visitor roots = {
        .heap = heap, .map = &space_of(heap)->map, .weak = &(struct weak_pass){are_short, visit, context}};
    if (!load_relaxed(&heap->has_weak_roots))
        return;
    for (const struct root_source *source = heap->root_sources; source; source = source->next)
        visit_source(&roots, source);
}

void native_read_roots(harrow_heap *heap, struct root_visitor *visitor, enum native_roots kind) {
    CHECK(visitor->pass == ROOTS_GATHER);
    harrow_root_visitor roots = {.heap = heap, .visitor = visitor, .map = &space_of(heap)->map};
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
