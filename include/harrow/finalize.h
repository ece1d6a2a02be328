/* Finalization. Allocating an object whose type has a finalizer registers it. Once a collection finds it
 * dead, it and all that it refers to are kept until the heap's finalizer thread has called the finalizer.
 * Neither harrow_destroy nor exit runs the finalizers that are left. */
#ifndef HARROW_FINALIZE_H
#define HARROW_FINALIZE_H

#include <harrow/object.h>

HARROW_BEGIN_DECLS

/* Cancels one finalization. Suppressing twice is the same as once. */
HARROW_API void harrow_suppress_finalizer(harrow_thread *thread, void *object);

/* Undoes a suppression, or else adds a registration: the finalizer runs once for each. False if there is no
 * memory. Does nothing for a type without a finalizer. */
HARROW_API bool harrow_reregister_finalizer(harrow_thread *thread, void *object);

/* Runs the finalizer now, on this thread, in place of later. Returns false, having done nothing, if it has
 * been run or suppressed since the object was last registered. */
HARROW_API bool harrow_dispose(harrow_thread *thread, void *object);

/* Returns when the finalizers that were ready have run. In a finalizer it returns at once. */
HARROW_API void harrow_wait_for_finalizers(harrow_thread *thread);

/* ---- The same for single objects of any type, on a thread of your choice ---- */

/* Once the object is found dead, it and all that it refers to are kept until it has been taken. It is queued
 * once for each call. False if there is no memory. */
HARROW_API bool harrow_guard(harrow_thread *thread, void *object);

/* The next guarded object that was found dead, or NULL. Neither function is a safepoint. */
HARROW_API void *harrow_take_dead(harrow_thread *thread);

HARROW_END_DECLS
#endif
