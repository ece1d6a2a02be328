/* Address space. It takes memory only where it is touched, and discarding pieces of it never adds a kernel
 * mapping. Any thread may enter. */
#ifndef OS_PAGES_H
#define OS_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* Zeroed, aligned to a huge page, on small pages. `bytes` is a multiple of a huge page. NULL if refused. */
void *pages_reserve(size_t bytes);
void pages_release(void *start, size_t bytes);

/* The same, but inaccessible until it is opened. Only what is open counts for `ulimit -d`, strict overcommit,
 * mlockall and crash dumps. Each boundary between open and closed costs a mapping. */
void *pages_reserve_closed(size_t bytes);
/* Opens every page that overlaps the range. Returns false if the system refuses. */
bool pages_open(void *start, size_t bytes);
void pages_close(void *start, size_t bytes);
/* Leaves the whole pages within the range out of crash dumps, as if closed, until they are next opened. */
void pages_omit_from_dumps(void *start, size_t bytes);

void pages_prefer_huge(void *start, size_t bytes);
void pages_prefer_small(void *start, size_t bytes);
/* Copies small pages that now prefer to be huge. It is a hint: kernels before 6.1 do that in their own time.
 */
void pages_collapse(void *start, size_t bytes);

/* Faults the pages in, without changing them. It is a hint: kernels before 5.14 do nothing. */
void pages_populate(void *start, size_t bytes);

/* Gives the whole pages within the range back to the system. They read as zero afterwards. */
void pages_discard(void *start, size_t bytes);

/* How much of the range, which is whole pages, is in memory. */
size_t pages_resident_bytes(void *start, size_t bytes);

/* These three are for memory that is not ours, such as stacks. */
bool pages_are_mapped(uintptr_t from, uintptr_t to);
/* Of the private memory that is mapped without a break up to `to`, and not below `from`: an address below
 * which nothing was ever written. */
uintptr_t pages_first_written(uintptr_t from, uintptr_t to);
/* Stops at the first page that cannot be read. Returns how many bytes it copied: 0 if the system refuses. */
size_t pages_copy_readable(void *to, uintptr_t from, size_t bytes);

/* Zeroed memory from malloc that shares no cache line with anything else. NULL if there is none. */
void *allocate_unshared(size_t count, size_t bytes_each);

/* The most that should be reserved, given `ulimit -v`. */
size_t pages_address_space_bytes(void);

/* These tell AddressSanitizer, if the program runs under it, which memory holds no object. */
bool pages_are_sanitized(void);
void pages_poison(void *start, size_t bytes);
void pages_unpoison(void *start, size_t bytes);

#endif
