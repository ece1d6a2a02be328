/* See log_file.h. A file is known by its inode, since one file may have many names. */
#include "os/log_file.h"

#include "os/arithmetic.h"
#include "os/fork_hooks.h"
#include "os/wait.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* A new file often gets the inode of a deleted one. These tell them apart; each is 0 where the file system
 * does not give it. Overlay file systems hide the generation, and one clock tick can see several births. */
struct incarnation {
    uint64_t birth_ns;
    long generation;
};

/* What the heaps of this process have in common about a file. It outlives them, and is never freed. */
struct file_use {
    dev_t device;
    ino_t inode;
    struct incarnation incarnation;
    pid_t process; /* whose threads the turns belong to */
    unsigned heap_count;
    uint32_t next_turn, turn;  /* atomic */
    uint64_t writing_since_ns; /* atomic */
    struct file_use *next;
};

/* The list, and the fields that are not atomic, are used only while forks are held off. */
static struct file_use *uses;

static struct incarnation incarnation_of(int descriptor, const struct statx *status) {
    struct incarnation incarnation = {
        (uint64_t)status->stx_btime.tv_sec * NS_PER_S + status->stx_btime.tv_nsec, 0};
    if (S_ISREG(status->stx_mode))
        ioctl(descriptor, FS_IOC_GETVERSION, &incarnation.generation);
    return incarnation;
}

static struct file_use *use_of(int descriptor, const struct statx *status) {
    dev_t device = makedev(status->stx_dev_major, status->stx_dev_minor);
    struct incarnation incarnation = incarnation_of(descriptor, status);
    struct file_use *use = uses;
    while (use && (use->device != device || use->inode != status->stx_ino))
        use = use->next;
    if (!use) {
        if (!(use = malloc(sizeof *use)))
            return NULL;
        *use = (struct file_use){device, status->stx_ino, .next = uses};
        uses = use;
    }
    /* An open file keeps its inode, so no heap still writes to the earlier one. */
    if (use->incarnation.birth_ns != incarnation.birth_ns ||
        use->incarnation.generation != incarnation.generation)
        use->incarnation = incarnation, use->heap_count = 0;
    if (use->process != getpid()) /* a forked child has none of its parent's writers */
        *use =
            (struct file_use){device, use->inode, incarnation, getpid(), use->heap_count, .next = use->next};
    return use;
}

/* A live heap holds the lock. An empty file has nothing to lose. */
static bool is_taken(const struct log_file *file) {
    struct stat status; /* read after the lock, when the last holder has written all */
    if (!file->is_regular)
        return file->use->heap_count > 0;
    return (flock(file->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
           (file->use->heap_count > 0 && fstat(file->descriptor, &status) == 0 && status.st_size > 0);
}

/* Gives the heap its number, and empties the file if that is 1. */
static bool claim(struct log_file *file) {
    struct statx status;
    if (statx(file->descriptor, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_BTIME, &status) != 0 ||
        !(file->use = use_of(file->descriptor, &status)))
        return false;
    file->is_regular = S_ISREG(status.stx_mode);
    file->heap_number = is_taken(file) ? (unsigned)larger(file->use->heap_count, 1) + 1 : 1;
    file->use->heap_count = file->heap_number;
    return !file->is_regular || file->heap_number > 1 || ftruncate(file->descriptor, 0) == 0;
}

static bool open_and_claim(struct log_file *file, const char *path, int flags) {
    *file =
        (struct log_file){.descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666)};
    if (file->descriptor < 0)
        return false;
    fork_hold_off();
    bool is_claimed = claim(file);
    int cause = errno;
    fork_allow();
    if (!is_claimed)
        log_file_close(file);
    errno = cause;
    return is_claimed;
}

/* If no file can be made there, the heap stays with the one that it has. */
static void move_beside(struct log_file *file, const char *path) {
    const char *name = basename(path), *dot = strrchr(name, '.'),
               *extension = dot && dot != name ? dot : strchr(name, '\0');
    char sibling_path[PATH_MAX];
    struct log_file sibling;
    for (unsigned number = file->heap_number;
         snprintf(sibling_path, PATH_MAX, "%.*s.heap%u%s", (int)(extension - path), path, number, extension) <
             PATH_MAX &&
         open_and_claim(&sibling, sibling_path, O_NOFOLLOW | O_NONBLOCK);
         number++) {
        if (sibling.is_regular && sibling.heap_number == 1) {
            log_file_close(file);
            *file = sibling;
            file->heap_number = number;
            return;
        }
        log_file_close(&sibling);
    }
}

bool log_file_open(struct log_file *file, const char *path) {
    struct stat name;
    if (!open_and_claim(file, path, 0))
        return false;
    if (file->heap_number > 1 && lstat(path, &name) == 0 && S_ISREG(name.st_mode))
        move_beside(file, path);
    return true;
}

void log_file_close(struct log_file *file) {
    close(file->descriptor);
}

/* ---- Writing ---- */

void log_file_take_turn(struct log_file *file) {
    uint32_t mine = add_ordered(&file->use->next_turn, 1);
    for (uint32_t turn; (turn = load_ordered(&file->use->turn)) != mine;)
        futex_wait(&file->use->turn, turn, 0);
}

void log_file_end_turn(struct log_file *file) {
    if (add_ordered(&file->use->turn, 1) + 1 != load_ordered(&file->use->next_turn))
        futex_wake_all(&file->use->turn);
}

ssize_t log_file_append(struct log_file *file, const struct iovec *parts, int count) {
    store_relaxed(&file->use->writing_since_ns, now_ns());
    ssize_t written_bytes = TEMP_FAILURE_RETRY(writev(file->descriptor, parts, count));
    store_relaxed(&file->use->writing_since_ns, 0);
    file->has_failed |= written_bytes < 0;
    return written_bytes;
}

uint64_t log_file_writing_since_ns(const struct log_file *file) {
    return load_relaxed(&file->use->writing_since_ns);
}

/* The descriptor stands where its last write ended. On Linux even pwrite appends while O_APPEND is set. */
void log_file_amend(struct log_file *file, const char *ending, size_t bytes) {
    if (!file->is_regular)
        return;
    log_file_take_turn(file);
    struct stat status;
    off_t end = lseek(file->descriptor, 0, SEEK_CUR);
    if (!file->has_failed && end >= (off_t)bytes && fstat(file->descriptor, &status) == 0 &&
        status.st_size >= end && fcntl(file->descriptor, F_SETFL, 0) == 0) {
        (void)!pwrite(file->descriptor, ending, bytes, end - (off_t)bytes);
        fcntl(file->descriptor, F_SETFL, O_APPEND);
    }
    log_file_end_turn(file);
}
