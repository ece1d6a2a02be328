/* See spool.h. The backlog is a ring with one thread at each end, so it needs no lock. */
#include "os/spool.h"

#include "os/arithmetic.h"
#include "os/messages.h"
#include "os/threads.h"
#include "os/wait.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

struct spool {
    int descriptor;
    const char *description;
    pthread_t thread;
    bool has_dropped;
    uint32_t added_bytes, written_bytes; /* ever, wrapping; atomic, as is all but the ring */
    uint32_t wake_count;
    uint64_t writing_since_ns; /* 0 between writes */
    uint64_t last_write_ns;
    bool must_stop;
    bool is_left_by_one; /* of the thread and the owner; the second to leave frees it */
    char ring[SPOOL_BACKLOG_BYTES];
};

void spool_forget(struct spool *spool) {
    if (spool)
        close(spool->descriptor);
    free(spool);
}

static void leave(struct spool *spool) {
    if (exchange_ordered(&spool->is_left_by_one, true))
        spool_forget(spool);
}

/* Returns how many bytes it wrote, or -1. */
static ssize_t write_some(struct spool *spool, size_t bytes) {
    size_t offset = spool->written_bytes % SPOOL_BACKLOG_BYTES,
           first_bytes = smaller(bytes, SPOOL_BACKLOG_BYTES - offset);
    struct iovec parts[] = {{spool->ring + offset, first_bytes}, {spool->ring, bytes - first_bytes}};
    uint64_t started_ns = now_ns();
    store_relaxed(&spool->writing_since_ns, started_ns);
    ssize_t written_bytes = TEMP_FAILURE_RETRY(writev(spool->descriptor, parts, 2));
    if (written_bytes < 0)
        report_warning("%s ends here: %s", spool->description, strerror(errno));
    store_relaxed(&spool->last_write_ns, now_ns() - started_ns);
    store_relaxed(&spool->writing_since_ns, 0);
    return written_bytes;
}

static void *write_backlog(void *argument) {
    struct spool *spool = argument;
    for (bool has_failed = false;;) {
        uint32_t wake_count = load_ordered(&spool->wake_count);
        uint32_t bytes = load_acquire(&spool->added_bytes) - spool->written_bytes;
        if (bytes) {
            ssize_t written_bytes = has_failed ? -1 : write_some(spool, bytes);
            has_failed = written_bytes < 0;
            store_release(&spool->written_bytes,
                          spool->written_bytes + (has_failed ? bytes : (uint32_t)written_bytes));
            futex_wake_all(&spool->written_bytes);
        } else if (load_ordered(&spool->must_stop)) {
            leave(spool);
            return NULL;
        } else {
            futex_wait(&spool->wake_count, wake_count, 0);
        }
    }
}

struct spool *spool_open(const char *path, const char *description) {
    struct spool *spool = calloc(1, sizeof *spool);
    if (!spool)
        return NULL;
    spool->description = description;
    spool->descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (spool->descriptor >= 0 && helper_thread_start(&spool->thread, "harrow-log", write_backlog, spool))
        return spool;
    int cause = spool->descriptor >= 0 ? EAGAIN : errno;
    spool_forget(spool);
    errno = cause;
    return NULL;
}

static void wake(struct spool *spool) {
    add_ordered(&spool->wake_count, 1);
    futex_wake_one(&spool->wake_count);
}

void spool_add(struct spool *spool, const char *line, size_t bytes) {
    if (spool->added_bytes - load_acquire(&spool->written_bytes) + bytes > SPOOL_BACKLOG_BYTES) {
        if (!spool->has_dropped)
            report_warning("%s cannot be written fast enough, so lines are being dropped",
                           spool->description);
        spool->has_dropped = true;
        return;
    }
    size_t offset = spool->added_bytes % SPOOL_BACKLOG_BYTES,
           first_bytes = smaller(bytes, SPOOL_BACKLOG_BYTES - offset);
    memcpy(spool->ring + offset, line, first_bytes);
    memcpy(spool->ring, line + first_bytes, bytes - first_bytes);
    store_release(&spool->added_bytes, spool->added_bytes + (uint32_t)bytes);
    wake(spool);
}

/* Returns whether all is written. A thread that has not begun to write only needs a processor. */
static bool wait_for_writes(struct spool *spool, uint64_t patience_ns) {
    for (uint32_t written_bytes;
         (written_bytes = load_acquire(&spool->written_bytes)) != load_relaxed(&spool->added_bytes);) {
        uint64_t since_ns = load_relaxed(&spool->writing_since_ns),
                 waited_ns = since_ns ? now_ns() - since_ns : 0;
        if (waited_ns >= patience_ns)
            return false;
        futex_wait(&spool->written_bytes, written_bytes, patience_ns - waited_ns);
    }
    return true;
}

void spool_wait(struct spool *spool, uint64_t patience_ns) {
    if (load_relaxed(&spool->last_write_ns) < patience_ns)
        wait_for_writes(spool, patience_ns);
}

void spool_amend(struct spool *spool, const char *ending, size_t bytes) {
    struct stat file;
    if (fstat(spool->descriptor, &file) == 0 && S_ISREG(file.st_mode) && (size_t)file.st_size >= bytes &&
        (uint32_t)file.st_size == load_acquire(&spool->added_bytes))
        (void)!pwrite(spool->descriptor, ending, bytes, file.st_size - (off_t)bytes);
}

void spool_close(struct spool *spool) {
    if (!spool)
        return;
    pthread_t thread = spool->thread;
    bool is_written = wait_for_writes(spool, NS_PER_S);
    store_ordered(&spool->must_stop, true);
    wake(spool);
    if (is_written)
        pthread_join(thread, NULL);
    else
        pthread_detach(thread);
    leave(spool);
}
