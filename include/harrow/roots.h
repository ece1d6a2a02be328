/* Exact roots: variables outside the heap that hold references. What they refer to stays alive and may move;
 * the collector then updates the variable. Each is a pointer slot or a value slot (object.h), and needs no
 * barrier. */
#ifndef HARROW_ROOTS_H
#define HARROW_ROOTS_H

#include <harrow/object.h>

HARROW_BEGIN_DECLS

/* A function's local roots. The fields are the collector's. */
typedef struct harrow_frame {
    struct harrow_frame *outer;
    void *slots;
    size_t count; /* plus HARROW_FRAME_OF_VALUES, if it is one */
} harrow_frame;

#define HARROW_FRAME_OF_VALUES ((size_t)1 << 63)

/* Makes `count` consecutive, initialised pointer variables roots until the frame is popped. A thread that
 * can be cancelled, or calls pthread_exit, must pop its frames before they are unwound. */
HARROW_INLINE void harrow_push_frame(harrow_thread *thread, harrow_frame *frame, void *slots, size_t count) {
    frame->outer = harrow_inline_state_of(thread)->frames;
    frame->slots = slots;
    frame->count = count;
    harrow_inline_state_of(thread)->frames = frame;
}

/* The same for values. */
HARROW_INLINE void harrow_push_value_frame(harrow_thread *thread, harrow_frame *frame, void *slots,
                                           size_t count) {
    harrow_push_frame(thread, frame, slots, count + HARROW_FRAME_OF_VALUES);
}

/* Pops `frame`, with any pushed after it that a longjmp left behind. */
HARROW_INLINE void harrow_pop_frame(harrow_thread *thread, const harrow_frame *frame) {
    harrow_inline_state_of(thread)->frames = frame->outer;
}

/* Makes `count` consecutive pointers, or values, roots until they are removed. False if there is no memory.
 */
HARROW_API bool harrow_add_roots(harrow_thread *thread, void *slots, size_t count);
HARROW_API bool harrow_add_value_roots(harrow_thread *thread, void *slots, size_t count);
HARROW_API void harrow_remove_roots(harrow_thread *thread, void *slots);

typedef struct harrow_root_visitor harrow_root_visitor;

/* Runs with the program stopped, on any thread, several times in a collection. It must report the same roots
 * each time, read no object that can move, and call nothing of Harrow's but the harrow_visit functions. */
typedef void harrow_root_callback(harrow_root_visitor *visitor, void *data);

HARROW_API bool harrow_add_root_callback(harrow_thread *thread, harrow_root_callback *callback, void *data);
HARROW_API void harrow_remove_root_callback(harrow_thread *thread, harrow_root_callback *callback,
                                            void *data);

/* Reports `count` consecutive pointers, or values. */
HARROW_API void harrow_visit_roots(harrow_root_visitor *visitor, void *slots, size_t count);
HARROW_API void harrow_visit_value_roots(harrow_root_visitor *visitor, void *slots, size_t count);
/* Reports one slot in each of `count` structs of `bytes`. It may have a tag apart, and may be weak, but no
 * ephemeron. A weak one is cleared to 0. */
HARROW_API void harrow_visit_each(harrow_root_visitor *visitor, void *structs, size_t count, size_t bytes,
                                  const harrow_slot *slot);
/* Reports memory to scan like a stack: whatever a word of it points into stays alive and in place. */
HARROW_API void harrow_visit_conservatively(harrow_root_visitor *visitor, const void *start, size_t bytes);

/* Runs at the end of every pause that may have moved objects or cleared weak slots, on any thread, before the
 * program goes on. It can mend what is derived from addresses, such as a cache or a pointer into an object.
 * It may read objects and write whatever is no slot or root, and must call nothing of Harrow's that takes a
 * thread or waits. */
typedef void harrow_pause_callback(void *data);

/* A heap has one; NULL removes it. When this returns, the previous one is not running. */
HARROW_API void harrow_on_pause_end(harrow_heap *heap, harrow_pause_callback *callback, void *data);

HARROW_END_DECLS
#endif
