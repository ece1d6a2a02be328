/* Versions, errors and the opaque types that the other headers share.
 *
 * In a struct that begins with `size`, set that field to its sizeof: any other is refused. The library also
 * exports each inline function under its own name, for callers that are not C. */
#ifndef HARROW_BASE_H
#define HARROW_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HARROW_VERSION "0.2.0"

#define HARROW_API __attribute__((visibility("default")))
#define HARROW_INLINE static inline __attribute__((always_inline, unused))

#ifdef __cplusplus
#define HARROW_BEGIN_DECLS extern "C" {
#define HARROW_END_DECLS }
#else
#define HARROW_BEGIN_DECLS
#define HARROW_END_DECLS
#endif

HARROW_BEGIN_DECLS

/* One collector with its memory. A process may hold several; references must not cross between them. */
typedef struct harrow_heap harrow_heap;

/* One thread's attachment to one heap. Only that thread may use it. */
typedef struct harrow_thread harrow_thread;

/* A call that fails returns false, NULL or a status, and this then says why, in one line. It is the calling
 * thread's, so `thread` may be NULL, and it holds until that thread's next call. */
HARROW_API const char *harrow_last_error(const harrow_thread *thread);

/* Receives a copy of that line. Wherever one is taken, NULL is allowed. */
typedef struct harrow_error {
    char message[512];
} harrow_error;

/* The version of the library in use, which may be a later patch release than HARROW_VERSION. */
HARROW_API const char *harrow_version(void);

HARROW_END_DECLS
#endif
