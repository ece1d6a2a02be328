/* Under a real memory.max, a program that keeps all it allocates is refused by Harrow before the kernel kills
 * it. Each program is a child, alone in its group. */
#include "tests/guest/guest.h"

#include "hosts/native/native.h"
#include "os/kernel_file.h"
#include "tests/support/child.h"
#include "tests/support/process.h"

#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define LIMIT "96M"
static const size_t limit_bytes = MEGABYTES(96);

/* Keeps small arrays, and now and then a large one, until it is refused or has `most_bytes`. */
static size_t hoard(struct fixture *f, size_t most_bytes) {
    size_t bytes = 0;
    for (size_t i = 1; bytes < most_bytes; i++) {
        size_t length = i % 1024 ? 100 : 20000;
        void *array = harrow_new_array(f->thread, harrow_reference_array_type(f->heap), length);
        if (!array)
            break;
        for (size_t slot = 0; slot < length; slot += 500) /* a store to every page */
            harrow_store(f->thread, (void **)harrow_elements(array) + slot, f->roots[0]);
        f->roots[0] = array;
        bytes += length * sizeof(void *);
    }
    return bytes;
}

static void run_out_and_recover(struct fixture *f, size_t held_bytes) {
    held_bytes += hoard(f, SIZE_MAX);
    assert_says(harrow_last_error(f->thread), "the cgroup's memory limit");
    assert_in_range(held_bytes, limit_bytes / 2, limit_bytes);
    uint64_t peak_bytes = 0;
    assert_true(kernel_file_read_column(OWN_GROUP, "memory.peak", 0, &peak_bytes));
    printf("  %u heaps: refused with %zu MiB held; the group's peak was %zu MiB of %zu\n",
           (unsigned)fixture_stats(f).heaps, held_bytes >> 20, (size_t)peak_bytes >> 20, limit_bytes >> 20);
    fflush(stdout);
    f->roots[0] = NULL;
    assert_true(hoard(f, limit_bytes / 4) >= limit_bytes / 4);
}

static struct fixture *start_in_group(void **state, const char *settings) {
    write_control(OWN_GROUP "/cgroup.procs", "0");
    return fixture_start(state, settings);
}

static void start_under_the_limit(void **state) {
    run_out_and_recover(start_in_group(state, ""), 0);
}

static bool has_seen_the_limit(const void *space) {
    size_t heap_limit_bytes = load_relaxed(&((const struct space *)space)->account.limit_bytes);
    return heap_limit_bytes && heap_limit_bytes < limit_bytes;
}

/* The timer reads the limit twice a second, so the program gives it the time. */
static void lower_the_limit_midway(void **state) {
    struct fixture *f = start_in_group(state, "");
    size_t held_bytes = hoard(f, limit_bytes / 4);
    write_control(OWN_GROUP "/memory.max", LIMIT);
    harrow_blocking_begin(f->thread);
    bool is_seen = eventually(has_seen_the_limit, space_of(f->heap));
    harrow_blocking_end(f->thread);
    assert_true(is_seen);
    run_out_and_recover(f, held_bytes);
}

static void overrule_the_limit(void **state) {
    hoard(start_in_group(state, "HeapHardLimit=512MB"), 2 * limit_bytes);
}

static struct child_outcome run_alone(void (*program)(void **), void **state) {
    write_control(FREE_GROUP "/cgroup.procs", "0");
    return run_in_child(program, state);
}

static void expect_survival(void (*program)(void **), void **state, bool server) {
    ((struct fixture *)*state)->server = server;
    struct child_outcome outcome = run_alone(program, state);
    if (outcome.status != 0)
        fail_msg("wait status %#x: %s", outcome.status, outcome.errors);
}

static void the_groups_own_limit_is_kept(void **state) {
    write_control(OWN_GROUP "/memory.max", LIMIT);
    expect_survival(start_under_the_limit, state, false);
    expect_survival(start_under_the_limit, state, true);
}

static void a_parents_limit_is_kept(void **state) {
    write_control(PARENT_GROUP "/memory.max", LIMIT);
    write_control(OWN_GROUP "/memory.max", "512M");
    expect_survival(start_under_the_limit, state, true);
}

static void a_limit_that_is_lowered_is_kept(void **state) {
    write_control(OWN_GROUP "/memory.max", "512M");
    expect_survival(lower_the_limit_midway, state, false);
}

static void a_limit_that_appears_is_kept(void **state) {
    expect_survival(lower_the_limit_midway, state, true);
}

static void the_kernel_kills_a_program_that_overrules_the_limit(void **state) {
    write_control(OWN_GROUP "/memory.max", LIMIT);
    int status = run_alone(overrule_the_limit, state).status;
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

/* Keeps 24 MiB, in arrays that all grow old. Its own limit would let it take far more than its share. */
static void be_a_neighbour(void **state, const char *group) {
    enum { SLOTS = 12000, ARRAY_BYTES = 2048 };
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/memory.max", group);
    write_control(path, "200M");
    (void)snprintf(path, sizeof path, "%s/cgroup.procs", group);
    write_control(path, "0");
    struct fixture *f = fixture_start(state, "Concurrent=false");
    void **table = harrow_elements(f->roots[0] = new_references(f, SLOTS));
    for (size_t i = 0; i < 12 * (size_t)SLOTS; i++)
        harrow_store(f->thread, &table[i % SLOTS], new_bytes(f, ARRAY_BYTES));
}

static void neighbours_keep_to_their_parents_limit(void **state) {
    static const char *const groups[] = {PARENT_GROUP "/a", PARENT_GROUP "/b", PARENT_GROUP "/c"};
    ((struct fixture *)*state)->server = false;
    write_control(FREE_GROUP "/cgroup.procs", "0");
    write_control(PARENT_GROUP "/memory.max", "210M");
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        assert_int_equal(mkdir(groups[i], 0700), 0);
        if (fork() == 0) {
            be_a_neighbour(state, groups[i]);
            _exit(0);
        }
    }
    for (int status; wait(&status) > 0;)
        assert_int_equal(status, 0);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        assert_int_equal(rmdir(groups[i]), 0);
}

/* ---- What the kernel counts of the reservation ---- */

static void run_out_of_what_the_system_gives(void **state) {
    struct fixture *f = fixture_start(state, "");
    assert_in_range(hoard(f, SIZE_MAX), MEGABYTES(32), MEGABYTES(400));
    assert_says(harrow_last_error(f->thread), "the system refuses");
    f->roots[0] = NULL;
    assert_true(hoard(f, MEGABYTES(16)) >= MEGABYTES(16));
}

static void limit_data_and_run_out(void **state) {
    assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){MEGABYTES(160), MEGABYTES(160)}), 0);
    run_out_of_what_the_system_gives(state);
}

static void a_limit_on_data_is_an_ordinary_out_of_memory(void **state) {
    expect_survival(limit_data_and_run_out, state, false);
}

static size_t promised_bytes(void) {
    uint64_t kib = 0;
    assert_true(kernel_file_read_field("/proc", "meminfo", "Committed_AS:", &kib));
    return kib * 1024;
}

static void start_small_and_run_out(void **state) {
    size_t before_bytes = promised_bytes();
    make_garbage(fixture_start(state, "HeapHardLimit=64MB"), MEGABYTES(8));
    assert_in_range(promised_bytes(), 0, before_bytes + MEGABYTES(100));
    run_out_of_what_the_system_gives(state);
}

static void strict_overcommit_is_charged_only_for_what_is_used(void **state) {
    write_control("/proc/sys/vm/overcommit_kbytes", "220000");
    write_control("/proc/sys/vm/overcommit_memory", "2");
    ((struct fixture *)*state)->server = false;
    struct child_outcome outcome = run_alone(start_small_and_run_out, state);
    write_control("/proc/sys/vm/overcommit_memory", "0");
    if (outcome.status != 0)
        fail_msg("wait status %#x: %s", outcome.status, outcome.errors);
}

static void lock_all_memory(void **state) {
    struct fixture *f = start_in_group(state, "");
    assert_int_equal(mlockall(MCL_CURRENT | MCL_FUTURE), 0);
    assert_true(hoard(f, MEGABYTES(16)) >= MEGABYTES(16));
    f->roots[0] = NULL;
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_true(hoard(f, MEGABYTES(16)) >= MEGABYTES(16));
}

static void locking_all_memory_locks_only_what_is_used(void **state) {
    write_control(OWN_GROUP "/memory.max", "200M");
    expect_survival(lock_all_memory, state, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_GUEST(the_groups_own_limit_is_kept),
        IN_GUEST(a_parents_limit_is_kept),
        IN_GUEST(a_limit_that_is_lowered_is_kept),
        IN_GUEST(a_limit_that_appears_is_kept),
        IN_GUEST(neighbours_keep_to_their_parents_limit),
        IN_GUEST(a_limit_on_data_is_an_ordinary_out_of_memory),
        IN_GUEST(strict_overcommit_is_charged_only_for_what_is_used),
        IN_GUEST(locking_all_memory_locks_only_what_is_used),
        IN_GUEST(the_kernel_kills_a_program_that_overrules_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
