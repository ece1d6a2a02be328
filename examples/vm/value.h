/* Values are NaN-boxed in 64 bits. A number is its double plus 2^48, which leaves the patterns whose top 16
 * bits are zero to everything else. Those have a kind in their low three bits, and an object's address in the
 * rest. */
#ifndef EXAMPLES_VM_VALUE_H
#define EXAMPLES_VM_VALUE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t value;

/* A program never sees the kinds from HIDDEN on, so their values can all have that one in their low bits. */
enum kind {
    STRING = 1,
    TUPLE,
    CLOSURE,
    TABLE,
    COROUTINE,
    HIDDEN,
    UPVALUE = HIDDEN,
    ATOMS,
    ENTRIES,
    WEAK_VALUE_ENTRIES,
    WEAK_KEY_ENTRIES,
    KIND_COUNT,
    KIND_BITS = 3
};

#define NIL ((value)0)
#define TRUE ((value)7)
#define DEAD_KEY ((value)15)
#define NUMBER_OFFSET ((value)1 << 48)
#define ADDRESS_MASK (NUMBER_OFFSET - (1 << KIND_BITS))

union number_bits {
    double number;
    value bits;
};

static inline value from_number(double number) {
    return (union number_bits){number}.bits + NUMBER_OFFSET;
}

/* A NaN that the machine did not compute may have any bits, which could come out as an object's. */
static inline value from_foreign_number(double number) {
    return from_number(isnan(number) ? NAN : number);
}

static inline double to_number(value any) {
    return (union number_bits){.bits = any - NUMBER_OFFSET}.number;
}

static inline bool is_number(value any) {
    return any >= NUMBER_OFFSET;
}

static inline value from_object(const void *object, enum kind kind) {
    return (uintptr_t)object | (kind < HIDDEN ? kind : HIDDEN);
}

static inline void *to_object(value any) {
    return (void *)(any & ADDRESS_MASK);
}

static inline bool is_a(value any, enum kind kind) {
    return (any & ~ADDRESS_MASK) == kind;
}

#endif
