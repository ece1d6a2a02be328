/* The inline functions as real ones, under the same names, for callers that cannot include a C header. */
#include "hosts/native/native.h"

#define EXPORT(result, name, parameters, ...)                                                                \
    HARROW_API result exported_##name parameters __asm__("harrow_" #name);                                   \
    result exported_##name parameters {                                                                      \
        return harrow_##name(__VA_ARGS__);                                                                   \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): some of the arguments are types and lists. */
/* clang-format off */
EXPORT(void *, new, (harrow_thread *thread, const harrow_type *type), thread, type)
EXPORT(void *, new_array, (harrow_thread *thread, const harrow_type *type, size_t length), thread, type, length)
EXPORT(size_t, length, (const void *array), array)
EXPORT(void *, elements, (void *array), array)
EXPORT(void *, class_of, (const void *object), object)
EXPORT(void, store, (harrow_thread *thread, void *slot, const void *value), thread, slot, value)
EXPORT(void, store_value, (harrow_thread *thread, void *slot, uint64_t value), thread, slot, value)
EXPORT(void, store_owned, (harrow_thread *thread, const void *owner, void *slot, uint64_t value), thread, owner, slot, value)
EXPORT(void, push_frame, (harrow_thread *thread, harrow_frame *frame, void *slots, size_t count), thread, frame, slots, count)
EXPORT(void, push_value_frame, (harrow_thread *thread, harrow_frame *frame, void *slots, size_t count), thread, frame, slots, count)
EXPORT(void, pop_frame, (harrow_thread *thread, const harrow_frame *frame), thread, frame)
EXPORT(void, safepoint, (harrow_thread *thread), thread)
EXPORT(void, keep_alive, (const void *object), object)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */
