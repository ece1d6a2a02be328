/* Writes lines to a file from a thread of its own, so that a stalled pipe or disk holds up nobody else.
 *
 * A line is written whole and in order, or dropped whole if the backlog is full. The thread blocks SIGPIPE,
 * so a closed pipe is an error like any other: it is reported once, and ends the file. One thread at a time
 * may enter. */
#ifndef OS_SPOOL_H
#define OS_SPOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SPOOL_BACKLOG_BYTES = 1 << 20 };

struct spool;

/* `description` names the file in messages. NULL, with errno set, on failure. */
struct spool *spool_open(const char *path, const char *description);

void spool_add(struct spool *spool, const char *line, size_t bytes);

/* Waits until the backlog is written, unless one write takes longer than `patience_ns`, or the last did. */
void spool_wait(struct spool *spool, uint64_t patience_ns);

/* Overwrites the end of the last line, if all is written and the file is a regular one. Any thread may call
 * this. */
void spool_amend(struct spool *spool, const char *ending, size_t bytes);

/* Gives the backlog a second for each write. */
void spool_close(struct spool *spool);

/* In a forked child, where the thread does not exist. Nothing is written. */
void spool_forget(struct spool *spool);

#endif
