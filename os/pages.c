/* See pages.h. */
#include "os/pages.h"

#include "os/arithmetic.h"
#include "os/kernel_file.h"
#include "os/work.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Weak, so that a release build of the library serves a sanitized program. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *start, size_t bytes);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void note_change(void *start, size_t bytes, enum page_change change) {
    if (IS_SIMULATED)
        simulation_change_pages(start, bytes, change);
}

void *pages_reserve_closed(size_t bytes) {
    void *place = IS_SIMULATED ? simulation_place_pages(bytes) : NULL;
    char *mapping =
        mmap(place, bytes + HUGE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    size_t lead_bytes = -(uintptr_t)mapping & (HUGE_PAGE_BYTES - 1);
    if (lead_bytes)
        munmap(mapping, lead_bytes);
    munmap(mapping + lead_bytes + bytes, HUGE_PAGE_BYTES - lead_bytes);
    pages_prefer_small(mapping + lead_bytes, bytes);
    pages_omit_from_dumps(mapping + lead_bytes, bytes);
    return mapping + lead_bytes;
}

bool pages_open(void *start, size_t bytes) {
    size_t lead_bytes = address_of(start) % (size_t)sysconf(_SC_PAGESIZE);
    if (mprotect((char *)start - lead_bytes, lead_bytes + bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    madvise((char *)start - lead_bytes, lead_bytes + bytes, MADV_DODUMP);
    return true;
}

void pages_close(void *start, size_t bytes) {
    mprotect(start, bytes, PROT_NONE);
    pages_omit_from_dumps(start, bytes);
}

/* The kernel dumps all of a mapping if any of it was ever written, even before it was split off, and whatever
 * its protection. A pipe to a crash handler gets the untouched pages too, as zeroes. */
void pages_omit_from_dumps(void *start, size_t bytes) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    uintptr_t from = round_up(address_of(start), page_bytes),
              to = round_down(address_of(start) + bytes, page_bytes);
    if (from < to)
        madvise((void *)from, to - from, MADV_DONTDUMP);
}

void *pages_reserve(size_t bytes) {
    void *start = pages_reserve_closed(bytes);
    if (!start || pages_open(start, bytes))
        return start;
    pages_release(start, bytes);
    return NULL;
}

void pages_release(void *start, size_t bytes) {
    if (!start)
        return;
    munmap(start, bytes);
    note_change(start, bytes, PAGES_RELEASED);
}

/* A huge page is what one page of table entries maps. Over pages of 16 or 64 KiB that is 32 or 512 MiB, and a
 * first touch would take far more than was counted against the limit. */
void pages_prefer_huge(void *start, size_t bytes) {
    note_change(start, bytes, PAGES_PREFER_HUGE);
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    if (page_bytes / sizeof(uint64_t) * page_bytes == HUGE_PAGE_BYTES)
        madvise(start, bytes, MADV_HUGEPAGE);
}

void pages_prefer_small(void *start, size_t bytes) {
    note_change(start, bytes, PAGES_PREFER_SMALL);
    madvise(start, bytes, MADV_NOHUGEPAGE);
}

/* The kernel would do it even where huge pages are turned off. */
void pages_collapse(void *start, size_t bytes) {
    enum { COLLAPSE = 25 }; /* MADV_COLLAPSE, which older headers lack */
    char setting[64];
    if (!IS_SIMULATED &&
        kernel_file_read("/sys/kernel/mm/transparent_hugepage", "enabled", setting, sizeof setting) &&
        !strstr(setting, "[never]"))
        madvise(start, bytes, COLLAPSE);
}

void pages_populate(void *start, size_t bytes) {
    madvise(start, bytes, MADV_POPULATE_WRITE);
    note_change(start, bytes, PAGES_POPULATED);
}

void pages_discard(void *start, size_t bytes) {
    note_change(start, bytes, PAGES_DISCARDED);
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
    if (IS_SIMULATED)
        return simulation_resident_bytes(start, bytes);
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

/* mincore fails on a hole. msync would need no buffer, but Valgrind takes that for a read of the range. */
bool pages_are_mapped(uintptr_t from, uintptr_t to) {
    unsigned char flags[256];
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), step_bytes = sizeof flags * page_bytes;
    for (from = round_down(from, page_bytes); from < to; from += step_bytes)
        if (mincore((void *)from, smaller(step_bytes, to - from), flags) != 0 && errno == ENOMEM)
            return false;
    return true;
}

static size_t first_mapped_page(size_t low, size_t high, size_t page_bytes) {
    for (size_t end = high, probe = low; low < high; probe = low + (high - low) / 2) {
        if (pages_are_mapped(probe * page_bytes, end * page_bytes))
            high = probe;
        else
            low = probe + 1;
    }
    return low;
}

/* A page that was written is present or swapped. mincore cannot tell the second from one that never was.
 * Returns `end` if the kernel names none. */
static size_t first_written_page(int pagemap, size_t page, size_t end) {
    const uint64_t present_or_swapped = (uint64_t)3 << 62;
    uint64_t entries[512];
    for (size_t count; page < end; page += count) {
        count = smaller(sizeof entries / sizeof *entries, end - page);
        ssize_t bytes = (ssize_t)(count * sizeof *entries);
        if (pread(pagemap, entries, (size_t)bytes, (off_t)(page * sizeof *entries)) != bytes)
            break;
        for (size_t i = 0; i < count; i++)
            if (entries[i] & present_or_swapped)
                return page + i;
    }
    return end;
}

/* Without /proc, all that is mapped counts as written. */
uintptr_t pages_first_written(uintptr_t from, uintptr_t to) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), end = round_up(to, page_bytes) / page_bytes;
    size_t mapped = first_mapped_page(from / page_bytes, end, page_bytes), written = end;
    int pagemap = open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
    if (pagemap >= 0) {
        written = first_written_page(pagemap, mapped, end);
        close(pagemap);
    }
    return smaller(larger(from, (written < end ? written : mapped) * page_bytes), to);
}

/* Not through the C library, where sanitizers would check the range. */
size_t pages_copy_readable(void *to, uintptr_t from, size_t bytes) {
    long copied_bytes = syscall(SYS_process_vm_readv, gettid(), &(struct iovec){to, bytes}, 1UL,
                                &(struct iovec){(void *)from, bytes}, 1UL, 0UL);
    return copied_bytes > 0 ? (size_t)copied_bytes : 0;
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
