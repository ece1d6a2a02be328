/* Starts a child and waits for it. It writes to files in memory, which unlike pipes never fill up, so the
 * parent sleeps through the run and takes no processor from it. No state; any thread. */
#include "bench/process.h"

#include "bench/error.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct capture {
    int output_fd;
    int error_fd;
};

static void read_tail(int fd, struct process_output *output) {
    const off_t capacity = sizeof output->text - 1;
    off_t size = lseek(fd, 0, SEEK_END);
    ssize_t length = pread(fd, output->text, capacity, size > capacity ? size - capacity : 0);
    while (length > 0 && output->text[length - 1] == '\n')
        length--;
    output->text[length > 0 ? length : 0] = '\0';
}

static bool explain_failure(int status, int error_fd, harrow_error *error) {
    struct process_output complaints;
    read_tail(error_fd, &complaints);
    const char *newline = strrchr(complaints.text, '\n');
    const char *last_line = newline ? newline + 1 : complaints.text;
    const char *separator = *last_line ? ": " : "";
    if (WIFSIGNALED(status))
        return fail_with(error, "ended by signal %d (%s)%s%s", WTERMSIG(status), strsignal(WTERMSIG(status)),
                         separator, last_line);
    return fail_with(error, "exit status %d%s%s", WEXITSTATUS(status), separator, last_line);
}

static bool spawn_and_wait(char *const argv[], struct capture capture, harrow_error *error) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, capture.output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, capture.error_fd, STDERR_FILENO);
    pid_t child = 0;
    int failure = posix_spawn(&child, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return fail_with(error, "cannot start %s: %s", argv[0], strerror(failure));

    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return fail_with(error, "cannot wait for %s: %s", argv[0], strerror(errno));
    return status == 0 || explain_failure(status, capture.error_fd, error);
}

bool process_run(char *const argv[], struct process_output *output, harrow_error *error) {
    struct capture capture = {memfd_create("stdout", MFD_CLOEXEC), memfd_create("stderr", MFD_CLOEXEC)};
    bool succeeded = capture.output_fd >= 0 && capture.error_fd >= 0
                         ? spawn_and_wait(argv, capture, error)
                         : fail_with(error, "cannot capture a run's output: %s", strerror(errno));
    if (succeeded)
        read_tail(capture.output_fd, output);
    if (capture.output_fd >= 0)
        close(capture.output_fd);
    if (capture.error_fd >= 0)
        close(capture.error_fd);
    return succeeded;
}
