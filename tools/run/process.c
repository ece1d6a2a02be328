/* Starts a child and waits for it. It writes to files in memory, which unlike pipes never fill up, so the
 * parent sleeps through the run and takes no processor from it. One thread may enter. */
#include "tools/run/process.h"

#include "os/clock.h"
#include "os/messages.h"
#include "tools/run/process_group.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* These signals stay blocked, so that they can be waited for together with the child. */
static sigset_t interrupts;
static bool was_interrupted;

void process_catch_interrupts(void) {
    sigaddset(&interrupts, SIGINT);
    sigaddset(&interrupts, SIGTERM);
    sigaddset(&interrupts, SIGHUP);
    sigaddset(&interrupts, SIGQUIT);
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

/* Leaves the child unreaped, so that its group's number cannot pass to a stranger. */
static siginfo_t ending_of(const struct process *process) {
    siginfo_t ending = {0};
    waitid(P_PID, (id_t)process->id, &ending, WEXITED | WNOHANG | WNOWAIT);
    return ending;
}

static bool explain_ending(const struct process *process, harrow_error *error) {
    siginfo_t ending = ending_of(process);
    struct process_output complaints;
    read_tail(process->error_fd, &complaints);
    const char *newline = strrchr(complaints.text, '\n');
    const char *last_line = newline ? newline + 1 : complaints.text;
    const char *separator = *last_line ? ": " : "";
    if (ending.si_code != CLD_EXITED)
        return fail_with(error, "ended by signal %d (%s)%s%s", ending.si_status, strsignal(ending.si_status),
                         separator, last_line);
    return fail_with(error, "exit status %d%s%s", ending.si_status, separator, last_line);
}

/* In a process group of its own, so that all of it can be killed. Returns an error number. */
static int spawn(struct process *process, const struct launch *launch, int output_fd) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (output_fd >= 0)
        posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    else
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, process->error_fd, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    int failure =
        posix_spawnp(&process->id, launch->argv[0], &actions, &attributes, launch->argv, launch->variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static sigset_t awaited_signals(void) {
    sigset_t awaited = interrupts;
    sigaddset(&awaited, SIGCHLD);
    return awaited;
}

/* Or until a child ends, or an interrupt comes. */
static void sleep_for(double duration_s) {
    sigset_t awaited = awaited_signals();
    time_t whole_s = (time_t)duration_s;
    struct timespec duration = {whole_s, (long)((duration_s - (double)whole_s) * 1e9)};
    int signal_number = sigtimedwait(&awaited, NULL, &duration);
    was_interrupted |= signal_number > 0 && signal_number != SIGCHLD;
}

/* With an `output_fd` of -1 its output is dropped. */
static bool start(struct process *process, const struct launch *launch, int output_fd, harrow_error *error) {
    *process = (struct process){.error_fd = memfd_create("stderr", MFD_CLOEXEC)};
    if (process->error_fd < 0)
        return fail_with(error, "cannot capture a run's output: %s", strerror(errno));
    sigset_t awaited = awaited_signals();
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    signal(SIGCHLD, SIG_DFL); /* if it came to us ignored, children would vanish unseen */
    int failure = spawn(process, launch, output_fd);
    if (!failure)
        return true;
    close(process->error_fd);
    process->id = 0;
    return fail_with(error, "cannot start %s: %s", launch->argv[0], strerror(failure));
}

static bool ends_within(const struct process *process, double timeout_s) {
    for (uint64_t start_ns = now_ns(); !ending_of(process).si_pid;) {
        double left_s = timeout_s - seconds_since(start_ns);
        if (left_s <= 0 || was_interrupted)
            return false;
        sleep_for(left_s);
    }
    return true;
}

static struct rusage reap(const struct process *process) {
    struct rusage resources = {0};
    wait4(process->id, NULL, 0, &resources);
    close(process->error_fd);
    return resources;
}

/* ---- A program that ends ---- */

static double to_seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static bool ends_well(const struct process *process, double timeout_s, harrow_error *error) {
    if (!ends_within(process, timeout_s))
        return was_interrupted ? fail_with(error, "interrupted")
                               : fail_with(error, "timed out after %.3g s", timeout_s);
    return ending_of(process).si_status == 0 || explain_ending(process, error);
}

static bool start_and_wait(const struct launch *launch, int output_fd, struct process_usage *usage,
                           harrow_error *error) {
    struct process process;
    uint64_t start_ns = now_ns();
    if (!start(&process, launch, output_fd, error))
        return false;
    bool succeeded = ends_well(&process, launch->timeout_s, error);
    usage->wall_s = seconds_since(start_ns);
    kill(-process.id, SIGKILL);
    struct rusage resources = reap(&process);
    usage->cpu_s = to_seconds(resources.ru_utime) + to_seconds(resources.ru_stime);
    usage->max_rss_mib = (double)resources.ru_maxrss / 1024;
    return succeeded;
}

bool process_run(const struct launch *launch, struct process_output *output, struct process_usage *usage,
                 harrow_error *error) {
    if (!output)
        return start_and_wait(launch, -1, usage, error);
    int output_fd = memfd_create("stdout", MFD_CLOEXEC);
    if (output_fd < 0)
        return fail_with(error, "cannot capture a run's output: %s", strerror(errno));
    bool succeeded = start_and_wait(launch, output_fd, usage, error);
    read_tail(output_fd, output);
    close(output_fd);
    return succeeded;
}

/* ---- A program that goes on ---- */

bool process_start(struct process *process, const struct launch *launch, harrow_error *error) {
    return start(process, launch, -1, error);
}

bool process_runs_on(const struct process *process, double wait_s, harrow_error *error) {
    if (ends_within(process, wait_s))
        return explain_ending(process, error);
    return !was_interrupted || fail_with(error, "interrupted");
}

/* Waits for the whole group: a script that started the service ends at once, while the service still holds
 * the port that the next run needs. */
static void signal_group(const struct process *process, int signal_number) {
    const double patience_s = 5, interrupted_patience_s = 1, between_looks_s = 0.02;
    kill(-process->id, signal_number);
    uint64_t start_ns = now_ns();
    while (process_group_usage(process->id).process_count &&
           seconds_since(start_ns) < (was_interrupted ? interrupted_patience_s : patience_s))
        sleep_for(between_looks_s);
}

void process_stop(struct process *process) {
    signal_group(process, SIGTERM);
    signal_group(process, SIGKILL);
    reap(process);
    process->id = 0;
}
