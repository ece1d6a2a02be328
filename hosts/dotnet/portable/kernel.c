/* Two wrappers of system calls, which the portable plug-in would otherwise need from libraries that a system
 * may lack. They are hidden, so they stand in for nobody else's. No state; any thread. */
#include <numaif.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

/* All that Harrow uses of libnuma. */
long mbind(void *start, unsigned long len, int mode, const unsigned long *nmask, unsigned long maxnode,
           unsigned flags) {
    return syscall(SYS_mbind, start, len, mode, nmask, maxnode, flags);
}

/* glibc has it from 2.36 on. Expat salts its hash tables with it, and reads only the user's own config file,
 * so no salt is better than to wait or fail. */
void arc4random_buf(void *buf, size_t size) {
    if (getrandom(buf, size, GRND_NONBLOCK) != (ssize_t)size)
        memset(buf, 0, size);
}
