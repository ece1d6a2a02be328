/* The machine that ci/guest.sh boots, and the means to confine a test in it. For a test's main thread.
 *
 * The control groups lie under one that only the guest has, so elsewhere a test fails and changes nothing. */
#ifndef TESTS_GUEST_GUEST_H
#define TESTS_GUEST_GUEST_H

#include "tests/support/fixture.h"

#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PROCESSOR_COUNT = 8, ALL_PROCESSORS = (1 << PROCESSOR_COUNT) - 1 };

#define PARENT_GROUP "/sys/fs/cgroup/harrow-guest/parent"
#define OWN_GROUP PARENT_GROUP "/own"
#define FREE_GROUP "/sys/fs/cgroup/harrow-guest/free"

static inline void write_control(const char *path, const char *value) {
    FILE *file = fopen(path, "w");
    if (!file || fputs(value, file) < 0 || fclose(file) != 0)
        fail_msg("cannot write %s to %s", value, path);
}

/* A bit for each processor. */
static inline void run_on(unsigned processors) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (unsigned processor = 0; processor < PROCESSOR_COUNT; processor++)
        if (processors >> processor & 1)
            CPU_SET(processor, &set);
    assert_int_equal(sched_setaffinity(0, sizeof set, &set), 0);
}

/* A test starts in a new OWN_GROUP, with no limits and on all processors. */
static inline int enter_group(void **state) {
    (void)mkdir(FREE_GROUP, 0700);
    assert_int_equal(mkdir(OWN_GROUP, 0700), 0);
    write_control(OWN_GROUP "/cgroup.procs", "0");
    run_on(ALL_PROCESSORS);
    return fixture_on_this_machine(state);
}

static inline int leave_group(void **state) {
    write_control(FREE_GROUP "/cgroup.procs", "0");
    write_control(PARENT_GROUP "/memory.max", "max");
    write_control(PARENT_GROUP "/cpu.max", "max");
    return fixture_finish(state) | rmdir(OWN_GROUP);
}

#define IN_GUEST(test) cmocka_unit_test_setup_teardown(test, enter_group, leave_group)

#endif
