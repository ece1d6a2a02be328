/* Serves the runtime's finalizer thread, and GC.SuppressFinalize and ReRegisterForFinalize. Managed threads
 * enter. */
#include "hosts/dotnet/dump.h"

static struct finalizer_work *extra_work; /* a stack; atomic */

static size_t finalizable_count(void *self) {
    return instance_ready_finalizer_count(&plugin.instance);
}

/* The runtime looks at the suppression bit itself. */
static struct object *next_finalizable(void *self) {
    struct object *object = finalization_take(collector_finalization(the_collector()));
    if (object && dump_follows())
        dump_note_taken(object);
    return object;
}

static void suppress_finalizer(void *self, struct object *object) {
    finalization_suppress(object);
}

static bool register_finalizer(void *self, int generation, struct object *object) {
    if (finalization_unsuppress(object))
        return true;
    if (!instance_create_handle(&plugin.instance, HANDLE_FINALIZABLE, object))
        return false;
    if (dump_follows())
        dump_note_registered(object);
    return true;
}

/* Abandoned work goes to the finalizer thread too, which frees it. */
void finalization_schedule_work(void *argument, bool is_reached) {
    struct finalizer_work *work = argument;
    work->is_scheduled = true;
    work->is_abandoned = !is_reached;
    work->next = load_relaxed(&extra_work);
    while (!compare_exchange(&extra_work, &work->next, work))
        continue;
    RUNTIME(enable_finalization, true);
}

static struct finalizer_work *take_finalizer_work(void *self) {
    return exchange_ordered(&extra_work, NULL);
}

void fill_finalization_methods(struct heap_methods *methods) {
    methods->finalizable_count = finalizable_count;
    methods->next_finalizable = next_finalizable;
    methods->suppress_finalizer = suppress_finalizer;
    methods->register_finalizer = register_finalizer;
    methods->take_finalizer_work = take_finalizer_work;
}
