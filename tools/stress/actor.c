/* An actor's life: attaching, its roots, and leaving. Only the actor's own thread enters, but for the root
 * callback and stress_fail. */
#include "tools/stress/actor.h"

#include "tools/stress/graph.h"
#include "tools/stress/operations.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void stress_fail(struct stress *stress, const char *format, ...) {
    if (add_ordered(&stress->failures, 1) > 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(stress->first_failure.message, sizeof stress->first_failure.message, format, arguments);
    va_end(arguments);
}

harrow_stats stress_stats(const struct stress *stress) {
    harrow_stats stats = {.size = sizeof stats};
    harrow_get_stats(stress->heap, &stats);
    return stats;
}

void *actor_allocated(struct actor *actor, void *object) {
    if (!object) {
        const char *reason = harrow_last_error(actor->thread);
        stress_expect(actor->stress, strstr(reason, "out of memory"), "an allocation failed with '%s'",
                      reason);
        actor->refusals++;
    }
    return object;
}

void *actor_new_bytes(struct actor *actor, size_t length) {
    const harrow_type *type = actor->stress->shape_types[SHAPE_BYTES];
    return actor_allocated(actor, harrow_new_array(actor->thread, type, length));
}

/* It is not left zero, so that memory which is handed out again without zeroing shows. */
void actor_make_garbage(struct actor *actor) {
    enum { MAX_OBJECTS = 64, MAX_BYTES = 256 };
    for (unsigned count = actor_below(actor, MAX_OBJECTS); count > 0; count--) {
        void *garbage = actor_new_bytes(actor, actor_below(actor, MAX_BYTES));
        if (!garbage)
            return;
        memset(harrow_elements(garbage), 0xDB, harrow_length(garbage));
    }
}

void actor_block(struct actor *actor) {
    harrow_blocking_begin(actor->thread);
    harrow_blocking_begin(actor->thread);
    harrow_blocking_end(actor->thread);
    thread_yield();
    harrow_blocking_end(actor->thread);
}

static bool attach(struct actor *actor) {
    actor->is_exact = actor_one_in(actor, 2);
    actor->thread = harrow_attach(actor->stress->heap,
                                  actor->is_exact ? HARROW_ATTACH_EXACT : HARROW_ATTACH_CONSERVATIVE);
    if (!stress_expect(actor->stress, actor->thread, "a thread could not attach"))
        return false;
    harrow_push_frame(actor->thread, &actor->root_frame, &actor->roots[FRAME_ROOTS], ROOTS_PER_KIND);
    harrow_push_frame(actor->thread, &actor->held_frame, actor->held, HELD_COUNT);
    return true;
}

static void detach(struct actor *actor) {
    harrow_pop_frame(actor->thread, &actor->root_frame);
    harrow_detach(actor->thread);
}

void actor_reattach(struct actor *actor) {
    void *frame_roots = &actor->roots[FRAME_ROOTS];
    if (!harrow_add_roots(actor->thread, frame_roots, ROOTS_PER_KIND))
        return;
    actor_make_garbage(actor); /* with those roots reported twice */
    detach(actor);
    thread_yield();
    if (attach(actor))
        harrow_remove_roots(actor->thread, frame_roots);
}

static void report_roots(harrow_root_visitor *visitor, void *data) {
    struct actor *actor = data;
    harrow_visit_roots(visitor, &actor->roots[CALLBACK_ROOTS], ROOTS_PER_KIND);
    for (struct pocket *pocket = actor->pockets; pocket < actor->pockets + POCKET_COUNT; pocket++)
        harrow_visit_conservatively(visitor, &pocket->interior, sizeof pocket->interior);
}

void *actor_main(void *argument) {
    struct actor *actor = argument;
    if (!attach(actor))
        return NULL;
    bool has_roots = harrow_add_roots(actor->thread, &actor->roots[GLOBAL_ROOTS], ROOTS_PER_KIND) &&
                     harrow_add_root_callback(actor->thread, report_roots, actor);
    if (stress_expect(actor->stress, has_roots, "a thread could not register its roots"))
        operations_run(actor);
    hoard_finish(actor);
    pockets_finish(actor);
    graph_finish(actor);
    mortals_finish(actor);
    if (actor->thread) {
        harrow_remove_root_callback(actor->thread, report_roots, actor);
        harrow_remove_roots(actor->thread, &actor->roots[GLOBAL_ROOTS]);
        detach(actor);
    }
    return NULL;
}
