/* Files that a user names for Harrow to write. No state; any thread. */
#ifndef OS_FILES_H
#define OS_FILES_H

#include <harrow/base.h>
#include <limits.h>

/* Puts the process id for each %p. A relative path is taken from `folder`, unless that is NULL. Sets errno on
 * failure. */
bool file_path_from_pattern(char path[PATH_MAX], const char *folder, const char *pattern);

/* Whether file_write_privately could begin. Sets errno if not. */
bool file_can_be_replaced(const char *path);

/* Has `fill` write a file that only this user can read, which then takes the place of `path`. So a failure
 * leaves an earlier file whole, and no part of the new one. */
bool file_write_privately(const char *path, bool (*fill)(void *context, int file, harrow_error *error),
                          void *context, harrow_error *error);

#endif
