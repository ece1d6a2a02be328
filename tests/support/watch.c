/* See watch.h. */
#include "tests/support/watch.h"

harrow_handle *new_handle(struct fixture *f, harrow_handle_kind kind, void *object) {
    harrow_handle *handle = harrow_handle_new(f->thread, kind, object);
    assert_non_null(handle);
    return handle;
}

harrow_handle *new_dependent_handle(struct fixture *f, void *key, void *dependent) {
    harrow_handle *handle = new_handle(f, HARROW_HANDLE_DEPENDENT, key);
    assert_true(harrow_handle_set_dependent(handle, dependent));
    return handle;
}

harrow_handle *watch(struct fixture *f, void *object) {
    return new_handle(f, HARROW_HANDLE_LONG_WEAK, object);
}

void make_old(struct fixture *f) {
    collect(f, 1, HARROW_COLLECT_FORCED);
    collect(f, 1, HARROW_COLLECT_FORCED);
}
