/* See spool.h. The backlog is a ring with one thread at each end, so it needs no lock. */
#include "os/spool.h"

#include "os/arithmetic.h"
#include "os/check.h"
#include "os/fork_hooks.h"
#include "os/log_file.h"
#include "os/messages.h"
#include "os/starter.h"
#include "os/wait.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A pipe that takes nothing for this long is held to have no reader. */
enum { STALLED_NS = NS_PER_S };

struct spool {
    struct log_file file;
    const char *description;
    spool_ending *ending;
    uint64_t origin_ns;
    pid_t process;
    thread_id thread;
    struct spool *next_open;             /* atomic */
    uint32_t added_bytes, written_bytes; /* ever, wrapping; atomic, as is all that follows but the ring */
    uint32_t wake_count;
    uint64_t last_write_ns;
    bool has_dropped, must_stop;
    bool is_left_by_one; /* of the thread and the owner; the second to leave frees it */
    char ring[SPOOL_BACKLOG_BYTES];
};

/* Both are atomic. The list changes only while forks are held off. An exit reads it without that lock, since
 * a signal handler may exit in the middle of a fork; so once an exit has begun, no spool is freed. */
static struct spool *open_spools;
static bool is_exiting;

static void remove_from_open(struct spool *spool) {
    fork_hold_off();
    struct spool **link = &open_spools;
    while (*link != spool)
        link = &(*link)->next_open;
    store_ordered(link, spool->next_open);
    fork_allow();
}

static void release(struct spool *spool) {
    log_file_close(&spool->file);
    free(spool);
}

static void leave(struct spool *spool) {
    if (exchange_ordered(&spool->is_left_by_one, true))
        release(spool);
}

/* ---- The writing thread ---- */

/* Returns how many bytes are done with. A pipe gets little at a time, so that a slow reader is seen to read.
 */
static uint32_t write_some(struct spool *spool, uint32_t waiting_bytes) {
    if (spool->file.has_failed)
        return waiting_bytes;
    size_t bytes = spool->file.is_regular ? waiting_bytes : smaller(waiting_bytes, PIPE_BUF),
           offset = spool->written_bytes % SPOOL_BACKLOG_BYTES,
           first_bytes = smaller(bytes, SPOOL_BACKLOG_BYTES - offset);
    struct iovec parts[] = {{spool->ring + offset, first_bytes}, {spool->ring, bytes - first_bytes}};
    uint64_t started_ns = now_ns();
    ssize_t written_bytes = log_file_append(&spool->file, parts, 2);
    if (written_bytes < 0)
        report_warning("%s ends here: %s", spool->description, strerror(errno));
    store_relaxed(&spool->last_write_ns, now_ns() - started_ns);
    return written_bytes < 0 ? waiting_bytes : (uint32_t)written_bytes;
}

static void write_lines(struct spool *spool, uint32_t end_bytes) {
    log_file_take_turn(&spool->file);
    while (spool->written_bytes != end_bytes) {
        store_release(&spool->written_bytes,
                      spool->written_bytes + write_some(spool, end_bytes - spool->written_bytes));
        futex_wake_all(&spool->written_bytes);
    }
    log_file_end_turn(&spool->file);
}

static void *write_backlog(void *argument) {
    struct spool *spool = argument;
    for (;;) {
        uint32_t wake_count = load_ordered(&spool->wake_count),
                 added_bytes = load_acquire(&spool->added_bytes);
        if (added_bytes != spool->written_bytes) {
            write_lines(spool, added_bytes);
        } else if (load_ordered(&spool->must_stop)) {
            leave(spool);
            return NULL;
        } else {
            futex_wait(&spool->wake_count, wake_count, 0);
        }
    }
}

/* ---- Waiting for it ---- */

/* Returns true once the first `end_bytes` are written, or false if a write has taken `patience_ns`, not
 * counting the time before `counted_from_ns`. A thread that has not begun to write only needs a processor. */
static bool wait_for_writes(struct spool *spool, uint32_t end_bytes, uint64_t patience_ns,
                            uint64_t counted_from_ns) {
    for (uint32_t written_bytes;
         (int32_t)(end_bytes - (written_bytes = load_acquire(&spool->written_bytes))) > 0;) {
        uint64_t since_ns = log_file_writing_since_ns(&spool->file),
                 waited_ns = since_ns ? excess(now_ns(), larger(since_ns, counted_from_ns)) : 0;
        if (waited_ns >= patience_ns)
            return false;
        futex_wait(&spool->written_bytes, written_bytes, smaller(patience_ns - waited_ns, STALLED_NS));
    }
    return true;
}

/* For where lines would otherwise be lost. Standard error may be the very pipe that nobody reads. */
static bool wait_unless_stalled(struct spool *spool, uint32_t end_bytes, uint64_t counted_from_ns) {
    if (wait_for_writes(spool, end_bytes, spool->file.is_regular ? UINT64_MAX : STALLED_NS, counted_from_ns))
        return true;
    if (!exchange_ordered(&spool->has_dropped, true) &&
        poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) > 0)
        report_warning("%s is not being read, so lines are being dropped", spool->description);
    return false;
}

void spool_wait(struct spool *spool, uint64_t patience_ns) {
    if (load_relaxed(&spool->last_write_ns) < patience_ns)
        wait_for_writes(spool, load_relaxed(&spool->added_bytes), patience_ns, 0);
}

/* Returns whether all is written. */
static bool finish(struct spool *spool, uint64_t began_ns) {
    char ending[SPOOL_ENDING_BYTES];
    size_t ending_bytes = spool->ending(excess(began_ns, spool->origin_ns), ending);
    bool is_written = wait_unless_stalled(spool, load_acquire(&spool->added_bytes), began_ns);
    log_file_amend(&spool->file, ending, ending_bytes);
    return is_written;
}

/* A program need not destroy its heaps, and .NET never does. Stalled pipes share one wait. */
__attribute__((destructor)) static void finish_all_at_exit(void) {
    uint64_t began_ns = now_ns();
    store_ordered(&is_exiting, true);
    for (struct spool *spool = load_ordered(&open_spools); spool; spool = load_ordered(&spool->next_open))
        if (spool->process == getpid())
            finish(spool, began_ns);
}

/* ---- The owner ---- */

static bool start_writer(struct spool *spool) {
    struct starter *starter = starter_acquire();
    bool has_started = starter && starter_start(starter, &spool->thread, "harrow-log", write_backlog, spool);
    starter_release(starter);
    return has_started;
}

struct spool *spool_open(const char *path, const char *description, spool_ending *ending,
                         uint64_t origin_ns) {
    struct log_file file;
    if (!log_file_open(&file, path))
        return NULL;
    struct spool *spool = calloc(1, sizeof *spool);
    if (spool) {
        spool->file = file;
        spool->description = description;
        spool->ending = ending;
        spool->origin_ns = origin_ns;
        spool->process = getpid();
    }
    if (!spool || !start_writer(spool)) {
        int cause = spool ? EAGAIN : ENOMEM;
        log_file_close(&file);
        free(spool);
        errno = cause;
        return NULL;
    }
    fork_hold_off();
    spool->next_open = open_spools;
    store_ordered(&open_spools, spool);
    fork_allow();
    return spool;
}

unsigned spool_heap_number(const struct spool *spool) {
    return spool->file.heap_number;
}

static void wake(struct spool *spool) {
    add_ordered(&spool->wake_count, 1);
    futex_wake_one(&spool->wake_count);
}

void spool_add(struct spool *spool, const char *line, size_t bytes) {
    CHECK(bytes <= SPOOL_BACKLOG_BYTES);
    uint32_t end_bytes = spool->added_bytes + (uint32_t)bytes;
    if (!wait_unless_stalled(spool, end_bytes - SPOOL_BACKLOG_BYTES, 0))
        return;
    size_t offset = spool->added_bytes % SPOOL_BACKLOG_BYTES,
           first_bytes = smaller(bytes, SPOOL_BACKLOG_BYTES - offset);
    memcpy(spool->ring + offset, line, first_bytes);
    memcpy(spool->ring, line + first_bytes, bytes - first_bytes);
    store_release(&spool->added_bytes, end_bytes);
    wake(spool);
}

void spool_close(struct spool *spool) {
    if (!spool)
        return;
    thread_id thread = spool->thread;
    bool is_written = finish(spool, now_ns());
    remove_from_open(spool);
    if (load_ordered(&is_exiting))
        return;
    store_ordered(&spool->must_stop, true);
    wake(spool);
    if (is_written)
        thread_join(thread);
    else
        thread_detach(thread);
    leave(spool);
}

void spool_forget(struct spool *spool) {
    if (!spool)
        return;
    remove_from_open(spool);
    release(spool);
}
