/* See folder.h. */
#include "control/folder.h"

#include "os/fork_hooks.h"
#include "os/messages.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const char suffix[] = ".sock";

bool folder_name(struct control_folder *folder, const char *setting, harrow_error *error) {
    char here[PATH_MAX] = "";
    if (setting && *setting != '/' && !getcwd(here, sizeof here))
        return fail_with(error, "ControlDirectory %s: %s", setting, strerror(errno));
    folder->is_default = !setting;
    int length = setting ? snprintf(folder->path, PATH_MAX, "%s%s%s", here, *here ? "/" : "", setting)
                         : snprintf(folder->path, PATH_MAX, "/tmp/harrow-%u", geteuid());
    return length < PATH_MAX || fail_with(error, "ControlDirectory is too long");
}

/* Returns a descriptor, so that the folder that was checked is the one that is used; or -1, with errno set.
 */
static int open_folder(const struct control_folder *folder, bool may_be_anothers, harrow_error *error) {
    struct stat status;
    int descriptor =
        open(folder->path, O_PATH | O_DIRECTORY | O_CLOEXEC | (folder->is_default ? O_NOFOLLOW : 0));
    if (descriptor < 0) {
        int cause = errno;
        fail_with(error, "ControlDirectory %.200s: %s", folder->path, strerror(cause));
        errno = cause;
        return -1;
    }
    const char *fault = fstat(descriptor, &status) != 0                  ? "cannot be read"
                        : status.st_uid != geteuid() && !may_be_anothers ? "belongs to another user"
                        : status.st_mode & (S_IWGRP | S_IWOTH)
                            ? "can be written by other users; give it mode 0700"
                            : NULL;
    if (!fault)
        return descriptor;
    fail_with(error, "ControlDirectory %.200s %s", folder->path, fault);
    close(descriptor);
    errno = EACCES;
    return -1;
}

/* By way of the descriptor, since an address holds only 107 bytes. */
static struct sockaddr_un address_in(int folder, pid_t pid) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/thread-self/fd/%d/%d%s", folder, pid,
                   suffix);
    return address;
}

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool peer_is_trusted(int connection) {
    struct ucred peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

/* ---- Clients ---- */

/* The heaps of this process set up their sockets one at a time, so none of them is halfway. */
static bool may_be_setting_up(pid_t pid) {
    return pid != getpid() && (kill(pid, 0) == 0 || errno != ESRCH);
}

/* Returns 0, or the cause. The mode is read first, as the socket may begin to listen just after it refused.
 */
static int connect_or_clear(int connection, const struct sockaddr_un *address, pid_t pid) {
    struct stat status;
    bool is_socket = lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode);
    if (connect(connection, (const struct sockaddr *)address, sizeof *address) == 0)
        return geteuid() == 0 || peer_is_trusted(connection) ? 0 : EACCES;
    int cause = errno;
    if (cause == ECONNREFUSED && is_socket && ((status.st_mode & S_ISVTX) || !may_be_setting_up(pid)))
        unlink(address->sun_path);
    return cause == ECONNREFUSED || cause == ENOENT ? ESRCH : cause;
}

int folder_connect(const struct control_folder *folder, pid_t pid, harrow_error *error) {
    int directory = open_folder(folder, geteuid() == 0 && !folder->is_default, error);
    if (directory < 0 && errno != ENOENT)
        return -1;
    struct sockaddr_un address = address_in(directory, pid);
    int connection = new_socket(), cause = directory < 0    ? ESRCH
                                           : connection < 0 ? errno
                                                            : connect_or_clear(connection, &address, pid);
    if (directory >= 0)
        close(directory);
    if (!cause)
        return connection;
    if (connection >= 0)
        close(connection);
    if (cause == ESRCH)
        fail_with(error, "no process %d serves a control socket in %.200s; it needs Control=true", pid,
                  folder->path);
    else
        fail_with(error, "cannot reach process %d: %s", pid, strerror(cause));
    errno = cause;
    return -1;
}

static int is_socket_name(const struct dirent *entry) {
    enum { MOST_DIGITS = 9 };
    size_t digits = strspn(entry->d_name, "0123456789");
    return digits && digits <= MOST_DIGITS && *entry->d_name != '0' &&
           strcmp(entry->d_name + digits, suffix) == 0;
}

bool folder_list(const struct control_folder *folder, void (*visit)(pid_t pid, void *context), void *context,
                 harrow_error *error) {
    int directory = open_folder(folder, geteuid() == 0 && !folder->is_default, error);
    if (directory < 0)
        return errno == ENOENT;
    struct dirent **entries = NULL;
    int count = scandirat(directory, ".", &entries, is_socket_name, versionsort), cause = errno;
    close(directory);
    for (int i = 0; i < count; i++) {
        visit((pid_t)strtol(entries[i]->d_name, NULL, 10), context);
        free(entries[i]);
    }
    free((void *)entries);
    return count >= 0 || fail_with(error, "ControlDirectory %.200s: %s", folder->path, strerror(cause));
}

/* ---- The process that serves ---- */

static void clear_if_stale(pid_t pid, void *folder) {
    int connection = may_be_setting_up(pid) ? -1 : folder_connect(folder, pid, NULL);
    if (connection >= 0)
        close(connection);
}

/* The address to bind, which is the one that /proc/net/unix shows: the socket's real path, if that fits. */
static struct sockaddr_un address_to_show(int directory) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char link[64], path[sizeof address.sun_path] = "";
    (void)snprintf(link, sizeof link, "/proc/thread-self/fd/%d", directory);
    bool fits = readlink(link, path, sizeof path - 1) > 0 &&
                snprintf(address.sun_path, sizeof path, "%s/%d%s", path, getpid(), suffix) < (int)sizeof path;
    return fits ? address : address_in(directory, getpid());
}

/* Returns 0, or the cause. The name may be taken: by another heap, or by a process of another PID namespace.
 * The first change of mode also proves that the socket lies in the folder that was checked. */
static int listen_in(int directory, int listener) {
    struct sockaddr_un shown = address_to_show(directory), checked = address_in(directory, getpid());
    if (bind(listener, (struct sockaddr *)&shown, sizeof shown) != 0)
        return errno;
    if (chmod(checked.sun_path, S_IRUSR | S_IWUSR) == 0 && listen(listener, SOMAXCONN) == 0 &&
        chmod(checked.sun_path, S_IRUSR | S_IWUSR | S_ISVTX) == 0)
        return 0;
    int cause = errno;
    unlink(checked.sun_path);
    return cause;
}

/* Returns the socket; or -1, with errno set. */
static int try_to_listen(const struct control_folder *folder, harrow_error *error) {
    mkdir(folder->path, S_IRWXU);
    int directory = open_folder(folder, false, error);
    if (directory < 0)
        return -1;
    folder_list(folder, clear_if_stale, (void *)folder, NULL);
    int listener = new_socket(), cause = listener < 0 ? errno : listen_in(directory, listener);
    close(directory);
    if (!cause)
        return listener;
    if (listener >= 0)
        close(listener);
    fail_with(error, "%s",
              cause == EADDRINUSE ? "another heap serves the socket of this process id" : strerror(cause));
    errno = cause;
    return -1;
}

/* An old and empty folder may be cleaned away just as we come to use it. The one that we then make is new. */
int folder_listen(const struct control_folder *folder, harrow_error *error) {
    fork_hold_off();
    int listener = try_to_listen(folder, error);
    if (listener < 0 && errno == ENOENT)
        listener = try_to_listen(folder, error);
    fork_allow();
    return listener;
}

void folder_withdraw(const struct control_folder *folder) {
    int directory = open_folder(folder, false, NULL);
    if (directory < 0)
        return;
    struct sockaddr_un address = address_in(directory, getpid());
    unlink(address.sun_path);
    close(directory);
}
