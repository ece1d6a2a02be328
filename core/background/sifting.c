/* See sifting.h. */
#include "core/background/sifting.h"

#include "core/background/remembered.h"
#include "core/trace/mark.h"

static bool is_undecided(struct handle *handle, enum handle_kind kind, void *context) {
    struct tracer *tracer = context;
    struct object *object = load_acquire(&handle->object);
    if (kind == HANDLE_STRONG || kind == HANDLE_PINNED ||
        (kind == HANDLE_FINALIZABLE && registration_is_ready(handle))) {
        marking_method.keep(tracer, object);
        return false;
    }
    if (!marking_method.survivor(tracer->trace, object))
        return true;
    if (kind == HANDLE_DEPENDENT)
        marking_method.keep(tracer, load_acquire(&handle->dependent));
    return false;
}

bool sift_for_marking(struct handle_sifting *sifting, struct tracer *tracer) {
    return handles_sift(sifting, is_undecided, tracer);
}

static bool log_handle(struct handle *handle, enum handle_kind kind, void *space) {
    remembered_note_handle(space, handle, load_acquire(&handle->object));
    if (kind == HANDLE_DEPENDENT)
        remembered_note_handle(space, handle, load_acquire(&handle->dependent));
    return false;
}

bool sift_for_logging(struct handle_sifting *sifting, struct space *space) {
    return handles_sift(sifting, log_handle, space);
}
