/* A blocking region that is entered through functions which return, so that the words which held references
 * when it began are overwritten before a collection looks. For a conservative thread. */
#ifndef TESTS_HOSTS_NATIVE_WRAPPERS_H
#define TESTS_HOSTS_NATIVE_WRAPPERS_H

#include "tests/support/fixture.h"

#define OPAQUE __attribute__((noinline, unused))

enum { MOST_WRAPPED_OBJECTS = 1000 };

static OPAQUE void *new_watched_node(struct fixture *f, harrow_handle **weak) {
    struct node *node = new_node(f, 1);
    *weak = harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, node);
    return node;
}

static OPAQUE __attribute__((no_sanitize("address"))) void wipe_stack(void) {
    volatile uintptr_t words[8 * MOST_WRAPPED_OBJECTS];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = 0;
}

static void *collect_twice(void *heap) {
    harrow_thread *thread = harrow_attach(heap, HARROW_ATTACH_EXACT);
    harrow_collect(thread, 0, HARROW_COLLECT_FORCED);
    harrow_collect(thread, 2, HARROW_COLLECT_COMPACTING);
    harrow_detach(thread);
    return NULL;
}

static OPAQUE void collect_on_another_thread(harrow_heap *heap) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, collect_twice, heap), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static OPAQUE void inner_wrapper(harrow_thread *thread, void (*refuse_memory)(bool)) {
    if (refuse_memory)
        refuse_memory(true);
    harrow_blocking_begin(thread);
    if (refuse_memory)
        refuse_memory(false);
}

/* The addresses are noted inverted, which keeps nothing alive. */
static OPAQUE void outer_wrapper(struct fixture *f, size_t count, harrow_handle **weak, uintptr_t *inverted,
                                 void (*refuse_memory)(bool)) {
    void *volatile nodes[MOST_WRAPPED_OBJECTS] = {0};
    for (size_t i = 0; i < count; i++) {
        nodes[i] = new_watched_node(f, &weak[i]);
        inverted[i] = ~(uintptr_t)nodes[i];
    }
    inner_wrapper(f->thread, refuse_memory);
    (void)nodes[0];
}

/* Whether all that the thread referred to when the region began is alive and in place when it ends. */
static OPAQUE bool survives_returning_wrappers(struct fixture *f, size_t count, void (*refuse_memory)(bool)) {
    static harrow_handle *weak[MOST_WRAPPED_OBJECTS];
    static uintptr_t inverted[MOST_WRAPPED_OBJECTS];
    outer_wrapper(f, count, weak, inverted, refuse_memory);
    wipe_stack();
    collect_on_another_thread(f->heap);
    harrow_blocking_end(f->thread);
    for (size_t i = 0; i < count; i++)
        if ((uintptr_t)harrow_handle_get(weak[i]) != ~inverted[i])
            return false;
    return true;
}

#endif
