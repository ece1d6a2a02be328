/* Handles for tests, and weak ones to tell whether an object is alive. They last until the heap ends. */
#ifndef TESTS_SUPPORT_WATCH_H
#define TESTS_SUPPORT_WATCH_H

#include "tests/support/fixture.h"

harrow_handle *new_handle(struct fixture *f, harrow_handle_kind kind, void *object);
harrow_handle *new_dependent_handle(struct fixture *f, void *key, void *dependent);

/* A handle that holds `object` until it is freed, and does not keep it. */
harrow_handle *watch(struct fixture *f, void *object);

/* Takes whatever is rooted now to gen2. */
void make_old(struct fixture *f);

#endif
