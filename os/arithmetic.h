/* Arithmetic on sizes and addresses. No state; any thread. */
#ifndef OS_ARITHMETIC_H
#define OS_ARITHMETIC_H

#include "os/compiler.h"

#include <stddef.h>
#include <stdint.h>

ALWAYS_INLINE size_t round_up(size_t value, size_t power_of_two) {
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

ALWAYS_INLINE size_t round_down(size_t value, size_t power_of_two) {
    return value & ~(power_of_two - 1);
}

ALWAYS_INLINE size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

ALWAYS_INLINE size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

/* `a - b`, or 0 where that would be negative. */
ALWAYS_INLINE size_t excess(size_t a, size_t b) {
    return a - smaller(a, b);
}

ALWAYS_INLINE uintptr_t address_of(const void *pointer) {
    return (uintptr_t)pointer;
}

/* Multiplies by 2^64 over the golden ratio. Only the high bits of the result are well mixed. */
ALWAYS_INLINE uint64_t hash_word(uint64_t word) {
    return word * 0x9E3779B97F4A7C15u;
}

#endif
