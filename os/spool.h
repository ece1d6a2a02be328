/* Writes lines to a log file from a thread of its own, so that a slow pipe or disk holds up nobody else until
 * the backlog is full.
 *
 * Lines are written whole and in order. When the backlog is full, at closing and at exit, a regular file is
 * waited for however long it takes, and any other as long as it takes some bytes each second. Only past that
 * are lines dropped. The thread blocks SIGPIPE, so a closed pipe is an error like any other: it is reported
 * once, and ends the file. One thread at a time may enter a spool, but any may call spool_wait. */
#ifndef OS_SPOOL_H
#define OS_SPOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SPOOL_BACKLOG_BYTES = 1 << 20, SPOOL_ENDING_BYTES = 64 };

struct spool;

/* Gives the bytes that replace the end of the last line in a regular file, and returns their number. `age_ns`
 * runs from the spool's `origin_ns` to its closing, or to the exit. */
typedef size_t spool_ending(uint64_t age_ns, char ending[SPOOL_ENDING_BYTES]);

/* `description` names the file in messages. NULL, with errno set, on failure. */
struct spool *spool_open(const char *path, const char *description, spool_ending *ending, uint64_t origin_ns);

/* See log_file.h. */
unsigned spool_heap_number(const struct spool *spool);

void spool_add(struct spool *spool, const char *line, size_t bytes);

/* Waits until the backlog is written, unless one write takes longer than `patience_ns`, or the last did. */
void spool_wait(struct spool *spool, uint64_t patience_ns);

void spool_close(struct spool *spool);

/* In a forked child, where the thread does not exist. Nothing is written. */
void spool_forget(struct spool *spool);

#endif
