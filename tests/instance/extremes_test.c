/* Every size that the settings accept gives a heap that works, or an error. */
#include "config/table.h"
#include "hosts/native/native.h"
#include "tests/support/fixture.h"
#include "tests/support/process.h"

#include <inttypes.h>
#include <stdio.h>

enum { ARRAY_LENGTH = 40000, LIST_LENGTH = 1000 };

/* The array lies at the top of the reservation, and is marked in pieces. */
static void expect_working_heap(struct fixture *f) {
    f->roots[0] = new_references(f, ARRAY_LENGTH);
    build_list(f, &f->roots[1], LIST_LENGTH);
    harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + ARRAY_LENGTH - 1, f->roots[1]);
    f->roots[1] = NULL;
    collect(f, 0, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
    make_garbage(f, 64 << 10);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    assert_true(list_is_intact(((void **)harrow_elements(f->roots[0]))[ARRAY_LENGTH - 1], LIST_LENGTH));
}

static uint64_t effective(const struct fixture *f, enum setting_id id) {
    return settings_effective(&f->heap->instance.in_force, id);
}

static void try_size(void **state, enum setting_id id, uint64_t bytes) {
    char settings[128];
    /* One heap may not be enough for the fixture's server mode. */
    if (((struct fixture *)*state)->server && id == SETTING_HEAP_HARD_LIMIT)
        bytes = larger(bytes, 2 * SERVER_HEAP_MIN_BYTES);
    if (id == SETTING_HEAP_HARD_LIMIT_SOH) /* less is refused, unless the other two parts make up for it */
        bytes = larger(bytes, 2 * SERVER_HEAP_MIN_BYTES);
    snprintf(settings, sizeof settings, "%s=%" PRIu64, setting_name(id), bytes);
    struct fixture *f = fixture_start(state, settings);
    assert_int_equal(effective(f, SETTING_REGION_RANGE), space_of(f->heap)->map.bytes);
    assert_true(effective(f, SETTING_HEAP_HARD_LIMIT) <= MAX_RESERVATION_BYTES);
    expect_working_heap(f);
}

static void the_least_and_the_most_of_every_size_work(void **state) {
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const struct setting_row *row = setting_row(id);
        if (row->kind != VALUE_SIZE)
            continue;
        try_size(state, id, row->min);
        try_size(state, id, row->min + 1);
        try_size(state, id, row->max);
    }
}

static void a_heap_that_would_be_too_large_is_lowered_with_a_note(void **state) {
    assert_says(harrow_config_note(fixture_start(state, "RegionRange=9TB")->heap, 0),
                "RegionRange is lowered to 8TB");
    assert_says(harrow_config_note(fixture_start(state, "HeapHardLimit=9TB")->heap, 0),
                "HeapHardLimit is lowered to 8TB");
    expect_working_heap(fixture_start(state, "HeapHardLimit=5TB"));
}

static void the_largest_limit_can_be_set_in_a_running_heap(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=64MB");
    assert_true(fixture_reconfigure(f, "HeapHardLimit=64TB HeapSoftLimit=64TB Gen0Size=64TB", NULL));
    expect_working_heap(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_MACHINE(the_least_and_the_most_of_every_size_work),
        ON_WORKSTATION(a_heap_that_would_be_too_large_is_lowered_with_a_note),
        ON_BOTH_BACKENDS(the_largest_limit_can_be_set_in_a_running_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
