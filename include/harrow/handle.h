/* Handles: references kept outside the heap, each with its own rule for keeping its object alive.
 * Any running thread of the heap may use a handle. It is a pointer slot or a value slot (object.h). */
#ifndef HARROW_HANDLE_H
#define HARROW_HANDLE_H

#include <harrow/thread.h>

HARROW_BEGIN_DECLS

typedef struct harrow_handle harrow_handle;

typedef enum harrow_handle_kind {
    HARROW_HANDLE_STRONG,
    HARROW_HANDLE_PINNED,     /* strong, and the object does not move */
    HARROW_HANDLE_SHORT_WEAK, /* cleared once only finalizers could still reach the object */
    HARROW_HANDLE_LONG_WEAK,  /* cleared once nothing can */
    HARROW_HANDLE_DEPENDENT,  /* long weak; its dependent lives as long as its object, and is cleared with it
                               */
} harrow_handle_kind;

/* Returns NULL if there is no memory. It is not a safepoint, nor is any other function here. */
HARROW_API harrow_handle *harrow_handle_new(harrow_thread *thread, harrow_handle_kind kind, void *object);

/* The same for a handle that holds a value, as does its dependent. The functions below take and return it
 * cast to a pointer. A weak one is cleared to 0, and one that holds 0 keeps no dependent. */
HARROW_API harrow_handle *harrow_handle_new_value(harrow_thread *thread, harrow_handle_kind kind,
                                                  uint64_t value);

/* Any thread may free a handle, attached or not. NULL is allowed. */
HARROW_API void harrow_handle_free(harrow_handle *handle);

HARROW_API void *harrow_handle_get(const harrow_handle *handle);
HARROW_API void harrow_handle_set(harrow_handle *handle, void *object);

/* For a dependent handle. On any other the first returns NULL and the second false. */
HARROW_API void *harrow_handle_get_dependent(const harrow_handle *handle);
HARROW_API bool harrow_handle_set_dependent(harrow_handle *handle, void *dependent);

HARROW_END_DECLS
#endif
