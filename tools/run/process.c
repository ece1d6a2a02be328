/* Starts a child and waits for it. It writes to files in memory, which unlike pipes never fill up, so the
 * parent sleeps through the run and takes no processor from it. One thread may enter. */
#include "tools/run/process.h"

#include "os/clock.h"
#include "os/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct capture {
    int output_fd;
    int error_fd;
};

/* These signals stay blocked, so that they can be waited for together with the child. */
static sigset_t interrupts;
static bool was_interrupted;

void process_catch_interrupts(void) {
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    sigaddset(&interrupts, SIGHUP);
    sigprocmask(SIG_BLOCK, &interrupts, NULL);
}

bool process_was_interrupted(void) {
    was_interrupted |= sigtimedwait(&interrupts, NULL, &(struct timespec){0}) > 0;
    return was_interrupted;
}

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

/* In a process group of its own, so that all of it can be killed. Returns an error number. */
static int spawn(pid_t *child, const struct launch *launch, struct capture capture) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, capture.output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, capture.error_fd, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    int failure =
        posix_spawnp(child, launch->argv[0], &actions, &attributes, launch->argv, launch->variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Leaves the child unreaped, so that its group's number cannot pass to a stranger. */
static bool ends_in_time(pid_t child, const sigset_t *awaited, uint64_t start_ns, double timeout_s) {
    for (siginfo_t info = {0};
         waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid;) {
        double left_s = timeout_s - seconds_since(start_ns);
        if (left_s <= 0 || was_interrupted)
            return false;
        struct timespec left = {(time_t)left_s, (long)((left_s - (double)(time_t)left_s) * 1e9)};
        int signal_number = sigtimedwait(awaited, NULL, &left);
        was_interrupted |= signal_number > 0 && signal_number != SIGCHLD;
    }
    return true;
}

static double to_seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static bool spawn_and_wait(const struct launch *launch, struct capture capture, struct process_usage *usage,
                           harrow_error *error) {
    sigset_t awaited = interrupts;
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    signal(SIGCHLD, SIG_DFL); /* if it came to us ignored, children would vanish unseen */
    pid_t child = 0;
    uint64_t start_ns = now_ns();
    int failure = spawn(&child, launch, capture), status = 0;
    if (failure)
        return fail_with(error, "cannot start %s: %s", launch->argv[0], strerror(failure));
    bool has_ended = ends_in_time(child, &awaited, start_ns, launch->timeout_s);
    usage->wall_s = seconds_since(start_ns);
    kill(-child, SIGKILL);
    struct rusage resources;
    if (wait4(child, &status, 0, &resources) < 0)
        return fail_with(error, "cannot wait for %s: %s", launch->argv[0], strerror(errno));
    usage->cpu_s = to_seconds(resources.ru_utime) + to_seconds(resources.ru_stime);
    usage->max_rss_mib = (double)resources.ru_maxrss / 1024;
    if (!has_ended)
        return was_interrupted ? fail_with(error, "interrupted")
                               : fail_with(error, "timed out after %.3g s", launch->timeout_s);
    return status == 0 || explain_failure(status, capture.error_fd, error);
}

bool process_run(const struct launch *launch, struct process_output *output, struct process_usage *usage,
                 harrow_error *error) {
    struct capture capture = {output ? memfd_create("stdout", MFD_CLOEXEC)
                                     : open("/dev/null", O_WRONLY | O_CLOEXEC),
                              memfd_create("stderr", MFD_CLOEXEC)};
    bool succeeded = capture.output_fd >= 0 && capture.error_fd >= 0
                         ? spawn_and_wait(launch, capture, usage, error)
                         : fail_with(error, "cannot capture a run's output: %s", strerror(errno));
    if (succeeded && output)
        read_tail(capture.output_fd, output);
    if (capture.output_fd >= 0)
        close(capture.output_fd);
    if (capture.error_fd >= 0)
        close(capture.error_fd);
    return succeeded;
}
