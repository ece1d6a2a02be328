/* See pages.h. */
#include "os/pages.h"

#include "os/arithmetic.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Weak, so that a release build of the library serves a sanitized program. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *start, size_t bytes);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void *pages_reserve_closed(size_t bytes) {
    char *mapping =
        mmap(NULL, bytes + HUGE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    size_t lead_bytes = -(uintptr_t)mapping & (HUGE_PAGE_BYTES - 1);
    if (lead_bytes)
        munmap(mapping, lead_bytes);
    munmap(mapping + lead_bytes + bytes, HUGE_PAGE_BYTES - lead_bytes);
    pages_prefer_small(mapping + lead_bytes, bytes);
    return mapping + lead_bytes;
}

bool pages_open(void *start, size_t bytes) {
    size_t lead_bytes = address_of(start) % (size_t)sysconf(_SC_PAGESIZE);
    return mprotect((char *)start - lead_bytes, lead_bytes + bytes, PROT_READ | PROT_WRITE) == 0;
}

void pages_close(void *start, size_t bytes) {
    mprotect(start, bytes, PROT_NONE);
}

void *pages_reserve(size_t bytes) {
    void *start = pages_reserve_closed(bytes);
    if (!start || pages_open(start, bytes))
        return start;
    pages_release(start, bytes);
    return NULL;
}

void pages_release(void *start, size_t bytes) {
    if (start)
        munmap(start, bytes);
}

/* A huge page is what one page of table entries maps. Over pages of 16 or 64 KiB that is 32 or 512 MiB, and a
 * first touch would take far more than was counted against the limit. */
void pages_prefer_huge(void *start, size_t bytes) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    if (page_bytes / sizeof(uint64_t) * page_bytes == HUGE_PAGE_BYTES)
        madvise(start, bytes, MADV_HUGEPAGE);
}

void pages_prefer_small(void *start, size_t bytes) {
    madvise(start, bytes, MADV_NOHUGEPAGE);
}

void pages_populate(void *start, size_t bytes) {
    madvise(start, bytes, MADV_POPULATE_WRITE);
}

void pages_discard(void *start, size_t bytes) {
    uintptr_t page_mask = (uintptr_t)sysconf(_SC_PAGESIZE) - 1;
    uintptr_t from = ((uintptr_t)start + page_mask) & ~page_mask,
              to = ((uintptr_t)start + bytes) & ~page_mask;
    if (from >= to || madvise((void *)from, to - from, MADV_DONTNEED) == 0)
        return;
    /* Locked pages (mlockall) cannot be discarded, yet callers count on zeroes. */
    pages_unpoison((void *)from, to - from);
    memset((void *)from, 0, to - from);
}

size_t pages_resident_bytes(void *start, size_t bytes) {
    unsigned char flags[4096];
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), step_bytes = sizeof flags * page_bytes,
           resident_pages = 0;
    for (size_t done_bytes = 0; done_bytes < bytes; done_bytes += step_bytes) {
        size_t length = bytes - done_bytes < step_bytes ? bytes - done_bytes : step_bytes;
        if (mincore((char *)start + done_bytes, length, flags) == 0)
            for (size_t i = 0; i < length / page_bytes; i++)
                resident_pages += flags[i] & 1;
    }
    return resident_pages * page_bytes;
}

void *allocate_unshared(size_t count, size_t bytes_each) {
    size_t bytes = round_up(count * bytes_each, UNSHARED_BYTES);
    void *memory = aligned_alloc(UNSHARED_BYTES, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

size_t pages_address_space_bytes(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return SIZE_MAX;
    return limit.rlim_cur / 2; /* the rest is for stacks, malloc and code */
}

bool pages_are_sanitized(void) {
    return __asan_poison_memory_region != NULL;
}

void pages_poison(void *start, size_t bytes) {
    if (pages_are_sanitized())
        __asan_poison_memory_region(start, bytes);
}

void pages_unpoison(void *start, size_t bytes) {
    if (pages_are_sanitized())
        __asan_unpoison_memory_region(start, bytes);
}
