/* See sifting.h. */
#include "core/background/sifting.h"

#include "core/trace/mark.h"
#include "core/trace/remembered.h"
#include "core/trace/revival.h"
#include "core/trace/waiters.h"

static bool is_undecided(struct handle *handle, enum handle_kind kind, void *context) {
    struct tracer *tracer = context;
    struct object *object = load_acquire(&handle->object);
    const struct address_map *map = &tracer->trace->scope.space->map;
    bool is_empty = !object;
    object = handle_target(map, handle, object);
    if (kind == HANDLE_STRONG || kind == HANDLE_PINNED || handle_is_ready(handle, kind)) {
        marking_method.keep(tracer, object);
        return false;
    }
    if (object && !marking_method.survivor(tracer->trace, object)) {
        if (kind == HANDLE_DEPENDENT && tracer->trace->adds_waiters)
            waiters_add(tracer, object, handle_target(map, handle, load_acquire(&handle->dependent)));
        revival_sift(tracer, handle, kind, object);
        return true;
    }
    if (!is_empty && kind == HANDLE_DEPENDENT)
        marking_method.keep(tracer, handle_target(map, handle, load_acquire(&handle->dependent)));
    return is_empty;
}

bool sift_for_marking(struct handle_sifting *sifting, struct tracer *tracer) {
    return handles_sift(sifting, is_undecided, tracer);
}

static bool log_handle(struct handle *handle, enum handle_kind kind, void *context) {
    struct space *space = context;
    remembered_note_handle(space, handle, handle_target(&space->map, handle, load_acquire(&handle->object)));
    if (kind == HANDLE_DEPENDENT)
        remembered_note_handle(space, handle,
                               handle_target(&space->map, handle, load_acquire(&handle->dependent)));
    return false;
}

bool sift_for_logging(struct handle_sifting *sifting, struct space *space) {
    return handles_sift(sifting, log_handle, space);
}
