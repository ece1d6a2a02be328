/* Server mode on the processors and the kernel that are really here. */
#include "tests/support/child.h"
#include "tests/support/fixture.h"

#include "hosts/native/native.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LIST_LENGTH = 20000, MAX_MIGRATIONS = 16 };

static void skip_without_two_processors(void) {
    struct machine machine;
    assert_true(machine_discover(&machine, MACHINE_WHOLE));
    bool has_two = machine.processor_count >= 2 && machine.quota_processors != 1;
    machine_release(&machine);
    if (!has_two)
        skip();
}

static void move_to_processor_of(const struct instance *instance, unsigned heap) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(instance->machine.processors[instance->fixed.nursery_processors[heap]].os_index, &mask);
    assert_int_equal(sched_setaffinity(0, sizeof mask, &mask), 0);
}

static void migrate_and_allocate(void **state) {
    ((struct fixture *)*state)->topology = NULL;
    struct fixture *f = fixture_start(state, "Gen0Size=16MB DynamicAdaptationMode=0");
    for (unsigned migration = 0; migration < MAX_MIGRATIONS; migration++) {
        unsigned heap = migration % fixture_stats(f).heaps;
        move_to_processor_of(&f->heap->instance, heap);
        make_garbage(f, KILOBYTES(256)); /* more than the span that it came with */
        assert_int_equal(region_at(space_of(f->heap), address_of(new_node(f, 0)))->nursery, heap);
    }
}

static void assert_passes_in_child(void (*body)(void **state), void **state) {
    struct child_outcome outcome = run_in_child(body, state);
    if (outcome.status != 0)
        fail_msg("status %d: %s", outcome.status, outcome.errors);
}

static void a_thread_that_migrates_follows_its_processor(void **state) {
    skip_without_two_processors();
    assert_passes_in_child(migrate_and_allocate, state);
}

static void remove_system_call(unsigned number) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(steps), steps}),
                     0);
    assert_int_equal(syscall(number, 0, 0, 0, 0, 0, 0), -1);
    assert_int_equal(errno, ENOSYS);
}

static struct fixture *start_and_collect(void **state, const char *topology) {
    ((struct fixture *)*state)->topology = topology;
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=256KB");
    build_list(f, &f->roots[0], LIST_LENGTH);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_true(list_is_intact(f->roots[0], LIST_LENGTH));
    return f;
}

static void collect_without_numa_calls(void **state) {
    const unsigned calls[] = {SYS_mbind, SYS_get_mempolicy, SYS_set_mempolicy, SYS_move_pages};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        remove_system_call(calls[i]);
    start_and_collect(state, NULL);

    /* With one node nothing needs placing. So these processors are also described as a node each. */
    char topology[64];
    snprintf(topology, sizeof topology, "package:%ld numa:1 pu:1", sysconf(_SC_NPROCESSORS_CONF));
    setenv("HWLOC_THISSYSTEM", "1", 1);
    struct fixture *f = start_and_collect(state, topology);
    assert_false(f->heap->instance.machine.is_synthetic);
    assert_true(space_of(f->heap)->arena_count > 1);
}

static void a_kernel_without_numa_calls_will_do(void **state) {
    skip_without_two_processors();
    if (prctl(PR_GET_SECCOMP) < 0) /* as under an emulator */
        skip();
    assert_passes_in_child(collect_without_numa_calls, state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_SERVER(a_thread_that_migrates_follows_its_processor),
        ON_SERVER(a_kernel_without_numa_calls_will_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
