/* The arithmetic that defines the workloads' checksums. All of it wraps at 64 bits. No state; any thread. */
#ifndef BENCH_WORKLOADS_ARITHMETIC_H
#define BENCH_WORKLOADS_ARITHMETIC_H

#include <stdint.h>

/* splitmix64. */
static inline uint64_t next_random(uint64_t *state) {
    *state += 0x9E3779B97F4A7C15U;
    uint64_t bits = *state;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

/* Each scales one half of `random` to 0..bound-1. */
static inline uint64_t low_half_below(uint64_t random, uint64_t bound) {
    return (random & UINT32_MAX) * bound >> 32;
}

static inline uint64_t high_half_below(uint64_t random, uint64_t bound) {
    return (random >> 32) * bound >> 32;
}

static inline uint64_t mix(uint64_t checksum, uint64_t value) {
    return checksum * 31 + value;
}

static inline uint64_t nodes_in_tree(int depth) {
    return ((uint64_t)2 << depth) - 1;
}

#endif
