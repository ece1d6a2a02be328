/* The file that one heap logs to, chosen so that no heap overwrites the log of another.
 *
 * A regular file is emptied for the first heap that names it. It is taken while a heap of any process has it
 * open, and after that for as long as it holds lines of this process. A heap that finds gc.jsonl taken gets
 * gc.heap2.jsonl, or the next number that is free. Where there can be no file beside it, as with a pipe or
 * /dev/stdout, the heaps share it and take turns to append.
 *
 * Any thread may enter. */
#ifndef OS_LOG_FILE_H
#define OS_LOG_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

struct log_file {
    int descriptor;
    bool is_regular;
    bool has_failed;      /* under the turn */
    unsigned heap_number; /* from 1, among the heaps that named the file */
    struct file_use *use;
};

/* Sets errno on failure. */
bool log_file_open(struct log_file *file, const char *path);
void log_file_close(struct log_file *file);

/* A writer keeps its turn until it has finished a line. Turns are given in the order of asking. */
void log_file_take_turn(struct log_file *file);
void log_file_end_turn(struct log_file *file);

/* For the holder of the turn. Returns how many bytes it wrote, or -1 with errno set. */
ssize_t log_file_append(struct log_file *file, const struct iovec *parts, int count);

/* When the write that is under way began, whichever heap's it is; or 0. */
uint64_t log_file_writing_since_ns(const struct log_file *file);

/* Overwrites the end of the last line that this heap wrote, if the file is a regular one. */
void log_file_amend(struct log_file *file, const char *ending, size_t bytes);

#endif
