/* How much of a heap the kernel would put in a core dump: every mapping that is not marked "dd". */
#include "core/heap/lookup.h"
#include "hosts/native/native.h"
#include "tests/support/fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static size_t dumped_bytes_within(const void *start, size_t bytes) {
    FILE *smaps = fopen("/proc/self/smaps", "r");
    assert_non_null(smaps);
    uintptr_t from = 0, to = 0, next_from, next_to;
    size_t dumped_bytes = 0;
    for (char line[4096]; fgets(line, sizeof line, smaps);) {
        if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR, &next_from, &next_to) == 2) /* NOLINT(cert-err34-c) */
            from = larger(next_from, address_of(start)), to = smaller(next_to, address_of(start) + bytes);
        else if (strstr(line, "VmFlags:") && !strstr(line, " dd"))
            dumped_bytes += excess(to, from);
    }
    assert_int_equal(fclose(smaps), 0);
    return dumped_bytes;
}

static void expect_small_dump(const struct fixture *f) {
    const struct space *space = space_of(f->heap);
    assert_in_range(dumped_bytes_within((void *)space->map.base, space->map.bytes), 0,
                    space->arena_count * MEGABYTES(32));
    assert_in_range(dumped_bytes_within(space->tables, space->table_bytes), 0,
                    space->arena_count * MEGABYTES(4));
    /* The tables are closed there, and a conservative root may point anywhere. */
    assert_null(object_containing(space, space->map.base + ((size_t)1 << space->arena_shift) / 2));
}

static void expect_dumped(const struct fixture *f, void *object) {
    const struct space *space = space_of(f->heap);
    assert_int_equal(dumped_bytes_within(object, 1), 1);
    assert_int_equal(dumped_bytes_within(region_at(space, address_of(object)), 1), 1);
    assert_int_equal(dumped_bytes_within(bitmap_word(space->map.starts, address_of(object)), 1), 1);
}

static void a_dump_has_what_is_in_use_and_little_more(void **state) {
    struct fixture *f = fixture_start(state, "RegionRange=64GB");
    expect_small_dump(f);
    for (int round = 0; round < 2; round++) {
        build_list(f, &f->roots[0], MEGABYTES(24) / NODE_BYTES);
        f->roots[1] = new_bytes(f, MEGABYTES(256));
        expect_dumped(f, f->roots[0]);
        expect_dumped(f, f->roots[1]);
        f->roots[0] = f->roots[1] = NULL;
        collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
        expect_small_dump(f);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_WORKSTATION(a_dump_has_what_is_in_use_and_little_more),
                                       ON_FOUR_NODES(a_dump_has_what_is_in_use_and_little_more)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
