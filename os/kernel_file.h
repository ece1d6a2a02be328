/* Reads numbers from the small text files of /proc and /sys. No state; any thread may enter. */
#ifndef OS_KERNEL_FILE_H
#define OS_KERNEL_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { KERNEL_TEXT_BYTES = 8192 }; /* enough for a file of fields */

/* Opens `directory`/`name` for reading, or returns NULL. */
FILE *kernel_file_open(const char *directory, const char *name);

/* Reads as much of it as fits, and ends that with a null. Returns false if it is missing or empty. */
bool kernel_file_read(const char *directory, const char *name, char *text, size_t capacity);

/* These return false, leaving `number` alone, if the file is missing or has no count in that place. "max" and
 * "-1", the kernel's words for no limit, are not counts. */

/* The word of the first line at `column`, counted from 0. */
bool kernel_file_read_column(const char *directory, const char *name, unsigned column, uint64_t *number);
/* The second word of the line whose first is `key`. */
bool kernel_file_read_field(const char *directory, const char *name, const char *key, uint64_t *number);
/* The same in a file that has been read, since the kernel writes it anew each time. */
bool kernel_text_field(const char *text, const char *key, uint64_t *number);

#endif
