/* Which generation is collected, and by how many workers. */
#include "core/policy/condemn.h"
#include "tests/support/testing.h"

static const struct budgets budgets = {.bytes = {100, 200, 300}};

static void the_oldest_generation_over_its_budget_is_chosen(void **state) {
    (void)state;
    static const struct {
        struct inflow entered;
        size_t old_trigger_bytes;
        enum generation generation;
        const char *reason;
    } cases[] = {
        {{{100, 199, 299}}, 300, GEN0, "gen0_budget"},      {{{100, 200, 299}}, 300, GEN1, "gen1_budget"},
        {{{100, 0, 300}}, 300, GEN2, "gen2_budget"},        {{{100, 200, 250}}, 250, GEN2, "gen2_budget"},
        {{{100, 200, 999}}, SIZE_MAX, GEN1, "gen1_budget"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct verdict verdict = choose_generation(&cases[i].entered, &budgets, cases[i].old_trigger_bytes);
        assert_int_equal(verdict.generation, cases[i].generation);
        assert_string_equal(reason_name(verdict.reason), cases[i].reason);
    }
}

static void productivity_depends_on_the_generations_own_budget(void **state) {
    (void)state;
    struct inflow entered = {{1, 199, 1}};
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        assert_int_equal(collection_is_productive(&entered, &budgets, generation), generation == GEN1);
}

static void tenuring_needs_high_survival_and_is_bounded(void **state) {
    (void)state;
    struct budgets building = {.bytes[GEN2] = 4000, .survival = {1, 1}};
    assert_true(tenuring_pays(&building, 1000, 1000));
    assert_false(tenuring_pays(&building, 1001, 1001));
    assert_false(tenuring_pays(&building, 500, 1000));
    for (enum generation generation = GEN0; generation < GEN2; generation++) {
        struct budgets dying = building;
        dying.survival[generation] = 0.5;
        assert_false(tenuring_pays(&dying, 10, 10));
    }
    while (tenuring_pays(&building, 10, 10))
        building.tenurings++;
    assert_int_equal(building.tenurings, 7);
}

static void workers_grow_with_the_work_from_one_to_all(void **state) {
    (void)state;
    unsigned count = choose_worker_count(0, 64);
    assert_int_equal(count, 1);
    for (size_t bytes = 1; bytes < MEGABYTES(1 << 20); bytes *= 2) {
        assert_in_range(choose_worker_count((double)bytes, 64), count, 64);
        count = choose_worker_count((double)bytes, 64);
    }
    assert_int_equal(count, 64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oldest_generation_over_its_budget_is_chosen),
        cmocka_unit_test(productivity_depends_on_the_generations_own_budget),
        cmocka_unit_test(tenuring_needs_high_survival_and_is_bounded),
        cmocka_unit_test(workers_grow_with_the_work_from_one_to_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
