/* Types, allocation and the write barrier.
 *
 * A slot is a word that may refer to an object, and is of one of two kinds. A pointer slot does so by holding
 * the address of the object's first byte. It may also hold NULL, a word with any of the low three bits set,
 * or an address outside the heap; the collector leaves those alone. A value slot may hold any 64 bits, which
 * are a reference only if the heap's format says so: see format.h. */
#ifndef HARROW_OBJECT_H
#define HARROW_OBJECT_H

#include <harrow/thread.h>

HARROW_BEGIN_DECLS

typedef struct harrow_type harrow_type;

/* The first member of every object's struct. */
typedef struct harrow_object {
    const harrow_type *type;
} harrow_object;

/* The first member of every array's struct. The elements follow it directly. Programs only read it. */
typedef struct harrow_array {
    const harrow_type *type;
    uint32_t length;
    uint32_t reserved;
} harrow_array;

enum harrow_type_flags {
    /* `bytes` and the offsets describe one element of an array. */
    HARROW_TYPE_ARRAY = 1 << 0,
    /* Its finalizer runs after the ordinary ones that are ready at the same time. Not for arrays. */
    HARROW_TYPE_CRITICAL_FINALIZER = 1 << 1,
    /* Whatever a word of the object points into stays alive and in place, as does the object. It needs no
     * offsets and no barrier, but every collection scans it. */
    HARROW_TYPE_CONSERVATIVE = 1 << 2,
    /* The trace callback may also be called while the program runs, which keeps it out of pauses. Then memory
     * that it has once reported must stay valid, and hold only what a slot may, for as long as the object
     * exists. And it must report a slot before that is stored to, or else harrow_note_written must follow. */
    HARROW_TYPE_CONCURRENT_TRACE = 1 << 3,
    /* Its objects keep their addresses. Unlike those of harrow_new_pinned they are allocated inline and can
     * die young, but survivors leave gaps: see docs/porting.md. */
    HARROW_TYPE_IMMOVABLE = 1 << 4,
};

typedef enum harrow_slot_kind {
    HARROW_SLOT_POINTER,
    HARROW_SLOT_VALUE,
    /* These keep nothing alive, and are cleared when not even a finalizer can reach the object. */
    HARROW_SLOT_WEAK_POINTER,
    HARROW_SLOT_WEAK_VALUE,
    /* Two slots: a key that is weak like those, and a dependent whose object lives as long as the key's. */
    HARROW_EPHEMERON_POINTER_TO_POINTER,
    HARROW_EPHEMERON_POINTER_TO_VALUE,
    HARROW_EPHEMERON_VALUE_TO_POINTER,
    HARROW_EPHEMERON_VALUE_TO_VALUE,
    /* These are cleared sooner, before the object is finalized or queued by a guard. In a holder that is
     * itself kept only for that, they are like the other weak slots. */
    HARROW_SLOT_SHORT_WEAK_POINTER,
    HARROW_SLOT_SHORT_WEAK_VALUE,
} harrow_slot_kind;

typedef struct harrow_slot {
    size_t offset;
    harrow_slot_kind kind;
    /* The rest are distances in bytes from that offset, which may be negative, and are usually 0. */
    int to_tag;           /* a byte that says whether the slot holds a reference: see harrow_tag_bytes */
    int to_dependent;     /* of an ephemeron; 0 stands for 8 */
    int to_dependent_tag; /* and to its tag */
} harrow_slot;

/* `thread` is running and its stack is scanned, so a finalizer may do whatever other code does. */
typedef void harrow_finalizer(harrow_thread *thread, void *object, void *data);

/* Gets the pointer that an object held, unless that was NULL, once nothing can reach the object again: not
 * even a weak reference or a finalizer. `free` will do. It runs after the collection, on any thread and on
 * several at once, even inside an allocation. So it must not wait for the program, and may call nothing of
 * Harrow's but harrow_handle_free and harrow_remove_memory_pressure. harrow_destroy calls it for the rest. */
typedef void harrow_release(void *resource);

typedef struct harrow_tracer harrow_tracer;

/* Reports slots that offsets cannot describe, through the functions in format.h: each once, and the same
 * whenever the object is the same. It runs with the program stopped, on any thread and on several at once,
 * for new, live and dead objects. It must not change anything, wait, or read another object. */
typedef void harrow_trace_callback(harrow_tracer *tracer, void *object);

typedef struct harrow_field {
    size_t offset;
    const char *name;
} harrow_field;

typedef struct harrow_type_spec {
    size_t size;
    const char *name;                /* for messages; copied */
    size_t bytes;                    /* sizeof the struct (under 2 GiB), or of an element (under 64 KiB) */
    const size_t *reference_offsets; /* offsetof each pointer slot, in any order; copied */
    size_t reference_count;
    unsigned flags;
    harrow_finalizer *finalizer; /* or NULL; see finalize.h */
    void *finalizer_data;

    /* An array may have a fixed part, which begins with its harrow_array. The elements are then its tail. */
    size_t fixed_bytes; /* offsetof the tail */
    const size_t *fixed_reference_offsets;
    size_t fixed_reference_count;

    /* Weak pointers, and ephemerons of two pointers. All weak slots need the barrier. */
    const size_t *weak_offsets;
    size_t weak_count;
    const size_t *ephemeron_offsets; /* of each key */
    size_t ephemeron_count;
    uint64_t cleared_value; /* that they then hold; no reference in either kind of slot */

    harrow_trace_callback *trace; /* or NULL */
    void *class_data;             /* yours: see harrow_class_of */

    /* Slots of any kind, besides those listed above: of the struct or element, and of the fixed part. */
    const harrow_slot *slots;
    size_t slot_count;
    const harrow_slot *fixed_slots;
    size_t fixed_slot_count;

    /* For an object that owns something outside the heap, such as memory from malloc. */
    harrow_release *release;      /* or NULL */
    size_t resource_offset;       /* of the pointer that it gets, in the struct or the fixed part */
    size_t resource_bytes_offset; /* 0, or of a size_t: the pressure to remove at death (control.h) */

    /* Names of slots, however those are listed or reported, for snapshots and Verify: of the struct or
     * element, and of the fixed part. In any order; copied. */
    const harrow_field *fields;
    size_t field_count;
    const harrow_field *fixed_fields;
    size_t fixed_field_count;
} harrow_type_spec;

/* The type lasts as long as the heap. Any thread may call this. Returns NULL for a bad spec. */
HARROW_API const harrow_type *harrow_define_type(harrow_heap *heap, const harrow_type_spec *spec,
                                                 harrow_error *error);
HARROW_API const char *harrow_type_name(const harrow_type *type);

/* Ready-made array types: of pointer slots, and of bytes. */
HARROW_API const harrow_type *harrow_reference_array_type(const harrow_heap *heap);
HARROW_API const harrow_type *harrow_byte_array_type(const harrow_heap *heap);

/* The start of every harrow_type. It is here for the inline functions; programs must not touch it. */
struct harrow_inline_type {
    uint16_t element_bytes;
    uint16_t flags;
    uint32_t base_bytes;
    uintptr_t object_bytes;       /* too large for any context if harrow_new must take the slow path */
    uintptr_t array_length_bound; /* shorter arrays may be allocated inline */
    void *class_data;
};

enum { HARROW_REGION_SHIFT = 19, HARROW_CARD_BYTE_SHIFT = 11, HARROW_CARD_SHIFT = 8 };

HARROW_API void *harrow_new_slow(harrow_thread *thread, const harrow_type *type);
HARROW_API void *harrow_new_array_slow(harrow_thread *thread, const harrow_type *type, size_t length);
HARROW_API void harrow_store_slow(harrow_thread *thread, void *slot, const void *value);

/* Returns a zeroed object, or NULL: then harrow_last_error says why. */
HARROW_INLINE void *harrow_new(harrow_thread *thread, const harrow_type *type) {
    struct harrow_inline_state *state = harrow_inline_state_of(thread);
    uintptr_t object = state->next;
    uintptr_t next = object + ((const struct harrow_inline_type *)(const void *)type)->object_bytes;
    if (__builtin_expect(next > state->limit, 0))
        return harrow_new_slow(thread, type);
    if (object == 0)
        __builtin_unreachable(); /* lets the caller's test for NULL move to the slow path */
    state->next = next;
    ((harrow_object *)object)->type = type;
    return (void *)object;
}

/* Returns a zeroed array of up to UINT32_MAX elements, or NULL: then harrow_last_error says why. */
HARROW_INLINE void *harrow_new_array(harrow_thread *thread, const harrow_type *type, size_t length) {
    struct harrow_inline_state *state = harrow_inline_state_of(thread);
    const struct harrow_inline_type *layout = (const struct harrow_inline_type *)(const void *)type;
    uintptr_t object = state->next;
    uintptr_t next = object + ((layout->base_bytes + length * layout->element_bytes + 7) & ~(uintptr_t)7);
    if (__builtin_expect(length >= layout->array_length_bound || next > state->limit, 0))
        return harrow_new_array_slow(thread, type, length);
    if (object == 0)
        __builtin_unreachable();
    state->next = next;
    ((harrow_array *)object)->type = type;
    ((harrow_array *)object)->length = (uint32_t)length;
    return (void *)object;
}

/* The same in the pinned space: the object is born in gen2 and never moves. */
HARROW_API void *harrow_new_pinned(harrow_thread *thread, const harrow_type *type);
HARROW_API void *harrow_new_pinned_array(harrow_thread *thread, const harrow_type *type, size_t length);

/* A number, not 0, that stays with the object for life. Different objects may share one. */
HARROW_API uint32_t harrow_identity_hash(harrow_thread *thread, void *object);

HARROW_INLINE size_t harrow_length(const void *array) {
    return ((const harrow_array *)array)->length;
}

/* For an array with no fixed part. */
HARROW_INLINE void *harrow_elements(void *array) {
    return (harrow_array *)array + 1;
}

typedef const void *__attribute__((may_alias)) harrow_any_slot;

HARROW_INLINE uint8_t harrow_inline_age(const struct harrow_inline_state *state, uintptr_t address) {
    return __atomic_load_n((const uint8_t *)(state->generations + (address >> HARROW_REGION_SHIFT)),
                           __ATOMIC_RELAXED);
}

/* Whether the collector must be told that the slot at `address` now refers to `target`. */
HARROW_INLINE bool harrow_inline_is_news(const struct harrow_inline_state *state, uintptr_t address,
                                         uint8_t holder_age, uintptr_t target) {
    if (harrow_inline_age(state, target) >= holder_age)
        return state->watching_writes;
    uint8_t cards = __atomic_load_n((const uint8_t *)(state->cards + (address >> HARROW_CARD_BYTE_SHIFT)),
                                    __ATOMIC_RELAXED);
    return !(cards >> (address >> HARROW_CARD_SHIFT & 7) & 1);
}

/* Follows a store to a slot that `place` stands for. It need not know the kind of slot: the mask leaves a
 * pointer as it is, and to take a number for a reference here only has the collector look at the slot. */
HARROW_INLINE void harrow_inline_barrier(harrow_thread *thread, const void *place, const void *value) {
    const struct harrow_inline_state *state = harrow_inline_state_of(thread);
    uintptr_t address = (uintptr_t)place;
    uint8_t holder_age = harrow_inline_age(state, address);
    if (__builtin_expect(holder_age == 0, 1))
        return;
    uintptr_t target = (uintptr_t)value & state->address_mask;
    if (target - state->heap_base < state->heap_bytes &&
        harrow_inline_is_news(state, address, holder_age, target))
        harrow_store_slow(thread, (void *)address, value);
}

/* Writes `value` to a slot, of any kind, of an object in this heap. Every such write must come through here
 * or harrow_copy, with one exception: an object under 8,000 bytes that harrow_new or harrow_new_array has
 * just returned may be filled in by plain assignment until the thread's next safepoint. Reads need nothing.
 *
 * Compute `value` before taking the slot's address if computing it can allocate. */
HARROW_INLINE void harrow_store(harrow_thread *thread, void *slot, const void *value) {
    __atomic_store_n((harrow_any_slot *)slot, value, __ATOMIC_RELAXED);
    harrow_inline_barrier(thread, slot, value);
}

/* Copies `count` elements between two arrays of one type, like memmove, with the barrier. Returns false,
 * having copied nothing, if the types differ or have a trace callback, or a range is out of bounds. */
HARROW_API bool harrow_copy(harrow_thread *thread, void *to_array, size_t to_index, const void *from_array,
                            size_t from_index, size_t count);

/* The same, but a safepoint: a long copy does not hold up a collection, and the arrays may move meanwhile. */
HARROW_API bool harrow_copy_with_safepoints(harrow_thread *thread, void *to_array, size_t to_index,
                                            const void *from_array, size_t from_index, size_t count);

HARROW_END_DECLS
#endif
