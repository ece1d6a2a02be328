/* The folder of control sockets, each named PID.sock, and who may use them.
 *
 * Only its owner may be able to write there, or another user could plant a socket. A socket gets the sticky
 * bit once it listens, so one that has the bit and refuses a connection is stale.
 *
 * systemd-tmpfiles deletes old files under /tmp, but spares those that /proc/net/unix lists by their path,
 * and those with the sticky bit. The bit also serves where the path is too long for an address, or the
 * process is in another network namespace. A folder is spared while it holds a file. No state; any thread. */
#ifndef CONTROL_FOLDER_H
#define CONTROL_FOLDER_H

#include <harrow/base.h>
#include <limits.h>
#include <sys/types.h>

struct control_folder {
    char path[PATH_MAX]; /* absolute */
    bool is_default;     /* it then lies in a folder that all share, and must not be a link */
};

/* `setting` is ControlDirectory, or NULL. */
bool folder_name(struct control_folder *folder, const char *setting, harrow_error *error);

/* Makes the folder if need be, and returns this process's socket, which does not block; or -1. */
int folder_listen(const struct control_folder *folder, harrow_error *error);
void folder_withdraw(const struct control_folder *folder);

/* Returns a connection that does not block; or -1, with errno ESRCH if there is nobody. Clears a stale
 * socket. */
int folder_connect(const struct control_folder *folder, pid_t pid, harrow_error *error);

/* Calls `visit` for each socket, by rising pid. A folder that does not exist is empty. */
bool folder_list(const struct control_folder *folder, void (*visit)(pid_t pid, void *context), void *context,
                 harrow_error *error);

/* Whether the other end is this user's, or root's. */
bool peer_is_trusted(int connection);

#endif
