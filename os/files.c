/* See files.h. */
#include "os/files.h"

#include "os/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_path_from_pattern(char path[PATH_MAX], const char *folder, const char *pattern) {
    size_t length = folder && *pattern != '/' ? (size_t)snprintf(path, PATH_MAX, "%s/", folder) : 0;
    for (const char *at = pattern; length + sizeof "4294967295" < PATH_MAX; at++) {
        if (strncmp(at, "%p", 2) == 0) {
            length += (size_t)snprintf(path + length, PATH_MAX - length, "%d", getpid());
            at++;
        } else if (!(path[length++] = *at)) {
            return true;
        }
    }
    errno = ENAMETOOLONG;
    return false;
}

/* Renaming would also take the place of a link, or of a device such as /dev/null. */
bool file_can_be_replaced(const char *path) {
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EEXIST;
        return false;
    }
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    return eaccess(dirname(copy), W_OK | X_OK) == 0;
}

bool file_write_privately(const char *path, bool (*fill)(void *context, int file, harrow_error *error),
                          void *context, harrow_error *error) {
    char partial[PATH_MAX + sizeof ".XXXXXX"];
    (void)snprintf(partial, sizeof partial, "%s.XXXXXX", path);
    int file = file_can_be_replaced(path) ? mkostemp(partial, O_CLOEXEC) : -1;
    if (file < 0)
        return fail_with(error, "cannot write %s: %s", path, strerror(errno));
    bool is_filled = fill(context, file, error);
    if (close(file) == 0 && is_filled && rename(partial, path) == 0)
        return true;
    if (is_filled)
        fail_with(error, "cannot write %s: %s", path, strerror(errno));
    unlink(partial);
    return false;
}
