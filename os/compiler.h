/* Hints to the compiler, and the size of a cache line. */
#ifndef OS_COMPILER_H
#define OS_COMPILER_H

#define ALWAYS_INLINE static inline __attribute__((always_inline, unused))
#define NEVER_INLINE __attribute__((noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Data that different threads write is kept two lines apart, because processors fetch lines in pairs. */
enum { CACHE_LINE_BYTES = 64, UNSHARED_BYTES = 128 };

#endif
