/* Looking at collections, and at what the heap holds. */
#ifndef HARROW_INSPECT_H
#define HARROW_INSPECT_H

#include <harrow/object.h>

HARROW_BEGIN_DECLS

typedef struct harrow_collection_info {
    size_t size;
    uint64_t index; /* from 1 */
    int generation;
    bool background;
    bool compacted;
    const char *reason;    /* as in the event log */
    uint64_t pause_ns[2];  /* the second is 0 but for a background collection */
    uint64_t before_bytes; /* of objects */
    uint64_t after_bytes;
    uint64_t fragmented_bytes; /* free, between objects, afterwards */
    uint64_t survived_bytes;   /* in the generations that were collected */
    uint64_t committed_bytes;
    uint64_t pinned_objects;
    uint64_t finalizers_pending;
} harrow_collection_info;

typedef enum harrow_collection_kind {
    HARROW_COLLECTION_ANY,
    HARROW_COLLECTION_YOUNG,
    HARROW_COLLECTION_BLOCKING_FULL,
    HARROW_COLLECTION_BACKGROUND,
} harrow_collection_kind;

/* Returns false if there has been none of that kind; also for a wrong `size`, and then says so on standard
 * error. Any thread may call this, attached or not. */
HARROW_API bool harrow_get_last_collection(harrow_heap *heap, harrow_collection_kind kind,
                                           harrow_collection_info *info);

/* Runs after each collection, in order, on any thread, while the program runs but no collection can start. It
 * may read statistics and free handles. It must not steer the heap, fork, or wait for the program. */
typedef void harrow_collection_callback(const harrow_collection_info *info, void *data);

/* A heap has one; NULL removes it. When this returns, the previous one is not running. */
HARROW_API void harrow_on_collection(harrow_heap *heap, harrow_collection_callback *callback, void *data);

/* Runs with the program stopped. It may read objects and ask for types' names and generations, nothing more.
 */
typedef void harrow_object_callback(const void *object, size_t bytes, void *data);

/* Visits every object that no collection has found dead. Collect first to see only the live ones. */
HARROW_API void harrow_walk_heap(harrow_thread *thread, harrow_object_callback *callback, void *data);

typedef struct harrow_histogram_row {
    const harrow_type *type;
    uint64_t objects;
    uint64_t bytes;
    uint64_t outside_bytes; /* that they own: see resource_bytes_offset in object.h */
} harrow_histogram_row;

/* Walks the heap and fills up to `capacity` rows, most bytes inside and outside together first. Returns how
 * many types have objects, which may be more; or SIZE_MAX if there is no memory. */
HARROW_API size_t harrow_histogram(harrow_thread *thread, harrow_histogram_row *rows, size_t capacity);

/* Collects gen2, and writes what is left to a .heapsnapshot file, which the Memory panel of Chrome's DevTools
 * loads. The program is stopped meanwhile. Returns false, with harrow_last_error set, on failure. */
HARROW_API bool harrow_write_snapshot(harrow_thread *thread, const char *path);

HARROW_END_DECLS
#endif
