/* What a pause does, why, and with how many workers. */
#include "core/observe/record.h"
#include "tests/support/testing.h"

static const struct request for_gen0_budget = {GEN0, REASON_GEN0_BUDGET, .may_be_background = true};

/* Gen2 is too big for a blocking collection within the goal. */
static struct situation ordinary(void) {
    return (struct situation){
        .heap.tuning = {.pause_goal_ns = DEFAULT_PAUSE_GOAL_NS, .latency_mode = LATENCY_INTERACTIVE},
        .budgets = {.bytes = {100, 200, 300}, .costs = nominal_costs(), .per_byte[GEN0].of[COST_COPY] = 1},
        .old_trigger_bytes = 300,
        .traceable_bytes = MEGABYTES(1024),
        .has_markers = true,
        .least_workers = 1,
        .most_workers = 64};
}

static struct situation building(void) {
    struct situation situation = ordinary();
    situation.budgets.may_promote_early = situation.budgets.favours_direct = true;
    situation.budgets.is_survival_recent[GEN0] = situation.cycle_takes_written_pages = true;
    return situation;
}

static void the_oldest_generation_over_its_budget_is_chosen(void **state) {
    (void)state;
    static const struct {
        size_t gen1_bytes, gen2_bytes, old_trigger_bytes;
        enum generation generation;
        const char *reason;
    } cases[] = {
        {199, 299, 300, GEN0, "gen0_budget"},      {200, 299, 300, GEN1, "gen1_budget"},
        {0, 300, 300, GEN2, "gen2_budget"},        {200, 250, 250, GEN2, "gen2_budget"},
        {200, 999, SIZE_MAX, GEN1, "gen1_budget"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct situation situation = ordinary();
        situation.heap.entered_bytes[GEN1] = cases[i].gen1_bytes;
        situation.heap.entered_bytes[GEN2] = cases[i].gen2_bytes;
        situation.old_trigger_bytes = cases[i].old_trigger_bytes;
        struct plan plan = choose_plan(&for_gen0_budget, &situation);
        assert_int_equal(plan.request.generation, cases[i].generation);
        assert_string_equal(reason_name(plan.request.reason), cases[i].reason);
    }
}

static void gen1_is_collected_before_it_outgrows_a_pause_unless_its_size_was_asked_for(void **state) {
    (void)state;
    struct situation situation = ordinary();
    situation.budgets.per_byte[GEN1].of[COST_COPY] = 1;
    situation.budgets.bytes[GEN1] = MEGABYTES(100);
    situation.heap.entered_bytes[GEN1] = MEGABYTES(2);
    assert_int_equal(choose_plan(&for_gen0_budget, &situation).request.generation, GEN0);
    situation.heap.young_bytes[GEN0] = MEGABYTES(2);
    assert_int_equal(choose_plan(&for_gen0_budget, &situation).request.generation, GEN1);
    situation.heap.tuning.budgets[GEN1].min_bytes = MEGABYTES(3);
    situation.heap.tuning.nursery_count = 1;
    assert_int_equal(choose_plan(&for_gen0_budget, &situation).request.generation, GEN0);
    situation.heap.entered_bytes[GEN1] = MEGABYTES(3);
    assert_int_equal(choose_plan(&for_gen0_budget, &situation).request.generation, GEN1);
}

static void productivity_depends_on_the_generations_own_budget(void **state) {
    (void)state;
    struct situation situation = ordinary();
    situation.heap.entered_bytes[GEN0] = situation.heap.entered_bytes[GEN2] = 1;
    situation.heap.entered_bytes[GEN1] = 199;
    for (enum generation generation = GEN0; generation <= GEN2; generation++) {
        struct request optional = {generation, REASON_INDUCED, .only_if_productive = true};
        assert_int_equal(choose_plan(&optional, &situation).kind,
                         generation == GEN1 ? PLAN_YOUNG : PLAN_NOTHING);
    }
}

static void induced_collections_that_add_up_to_gen0s_budget_let_the_older_budgets_be_seen(void **state) {
    (void)state;
    static const struct {
        size_t induced_bytes, gen1_bytes, gen2_bytes;
        enum generation collected;
        enum cycle_state cycle;
        bool finds_overdue;
    } cases[] = {
        {99, 200, 300, GEN0, CYCLE_IDLE, false},   {100, 199, 299, GEN0, CYCLE_IDLE, false},
        {100, 200, 299, GEN0, CYCLE_IDLE, true},   {100, 200, 299, GEN1, CYCLE_IDLE, false},
        {100, 0, 300, GEN1, CYCLE_IDLE, true},     {100, 0, 0, GEN1, CYCLE_FINISHING, true},
        {100, 0, 0, GEN2, CYCLE_FINISHING, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct situation situation = ordinary();
        situation.induced_bytes = cases[i].induced_bytes;
        situation.cycle = cases[i].cycle;
        situation.heap.entered_bytes[GEN1] = cases[i].gen1_bytes;
        situation.heap.entered_bytes[GEN2] = cases[i].gen2_bytes;
        struct request request = {cases[i].collected, .reason = REASON_INDUCED};
        assert_int_equal(choose_plan(&request, &situation).finds_overdue, cases[i].finds_overdue);
        situation.heap.entered_bytes[GEN1] = 0;
        request.only_if_productive = true; /* which it is not */
        assert_false(choose_plan(&request, &situation).finds_overdue);
    }
}

static void what_precedes_an_induced_collection_leaves_it_the_dead_to_find(void **state) {
    (void)state;
    struct situation situation = building();
    struct request request = for_gen0_budget;
    assert_true(choose_plan(&request, &situation).promotes_untraced);
    request.precedes_induced = true;
    assert_false(choose_plan(&request, &situation).promotes_untraced);
}

static enum plan_kind kind_for_gen2(struct situation situation, bool may_be_background) {
    return choose_plan(&(struct request){GEN2, REASON_INDUCED, .may_be_background = may_be_background},
                       &situation)
        .kind;
}

static void gen2_is_collected_in_the_background_only_if_everything_allows_it(void **state) {
    (void)state;
    struct situation small = ordinary(), unmanned = small, batch = small, compacting_large = small,
                     busy = small;
    small.traceable_bytes = KILOBYTES(1);
    unmanned.has_markers = false;
    batch.heap.tuning.latency_mode = LATENCY_BATCH;
    compacting_large.wants_large_compaction = true;
    busy.cycle = CYCLE_SWEEPING;
    assert_int_equal(kind_for_gen2(ordinary(), true), PLAN_START_CYCLE);
    assert_int_equal(kind_for_gen2(ordinary(), false), PLAN_FULL);
    assert_int_equal(kind_for_gen2(small, true), PLAN_FULL);
    assert_int_equal(kind_for_gen2(unmanned, true), PLAN_FULL);
    assert_int_equal(kind_for_gen2(batch, true), PLAN_FULL);
    assert_int_equal(kind_for_gen2(compacting_large, true), PLAN_FULL);
    assert_int_equal(kind_for_gen2(busy, true), PLAN_NOTHING);
    assert_int_equal(kind_for_gen2(busy, false), PLAN_FULL);
}

/* The cost of marking was learnt before they came. */
static void new_weak_entries_count_against_blocking(void **state) {
    (void)state;
    struct situation situation = ordinary();
    situation.traceable_bytes = MEGABYTES(1);
    situation.new_weak_entries = 1000;
    assert_int_equal(kind_for_gen2(situation, true), PLAN_FULL);
    situation.new_weak_entries = 1000000;
    assert_int_equal(kind_for_gen2(situation, true), PLAN_START_CYCLE);
}

static void a_cycles_next_pause_follows_from_its_state(void **state) {
    (void)state;
    struct situation situation = ordinary();
    for (situation.cycle = CYCLE_IDLE; situation.cycle <= CYCLE_COMPACTING; situation.cycle++) {
        struct plan plan =
            choose_plan(&(struct request){.reason = REASON_INDUCED, .continues_cycle = true}, &situation);
        assert_false(plan.is_forced_young);
        assert_int_equal(plan.kind == PLAN_FINISH_MARKING, situation.cycle == CYCLE_FINISHING);
        assert_int_equal(plan.kind == PLAN_COMPACTION_STEP, situation.cycle == CYCLE_COMPACTING);
    }
}

static void a_young_collection_gives_way_to_the_pause_that_a_cycle_wants(void **state) {
    (void)state;
    struct situation situation = ordinary();
    situation.cycle = CYCLE_MARKING;
    assert_int_equal(choose_plan(&for_gen0_budget, &situation).kind, PLAN_YOUNG);
    situation.cycle = CYCLE_FINISHING;
    assert_int_equal(choose_plan(&for_gen0_budget, &situation).kind, PLAN_FINISH_MARKING);
    struct request for_pressure = {GEN0, REASON_MEMORY_PRESSURE, .is_by_budgets = true};
    assert_int_equal(choose_plan(&for_pressure, &situation).kind, PLAN_FINISH_MARKING);
    situation.cycle = CYCLE_COMPACTING;
    assert_int_equal(choose_plan(&for_gen0_budget, &situation).kind, PLAN_COMPACTION_STEP);
    situation.heap.entered_bytes[GEN2] = situation.old_trigger_bytes; /* compaction has not kept up */
    assert_int_equal(choose_plan(&for_gen0_budget, &situation).request.generation, GEN2);
    assert_int_equal(choose_plan(&(struct request){.continues_cycle = true}, &situation).request.generation,
                     GEN2);
}

static bool is_direct_after(struct situation situation) {
    struct plan plan = choose_plan(&for_gen0_budget, &situation);
    assert_true(!plan.is_direct || plan.promotes_untraced);
    return plan.is_direct;
}

#define assert_not_direct_if(start, change)                                                                  \
    do {                                                                                                     \
        struct situation situation = start;                                                                  \
        situation.change;                                                                                    \
        assert_false(is_direct_after(situation));                                                            \
    } while (0)

static void direct_allocation_begins_on_recent_high_survival_and_if_nobody_objects(void **state) {
    (void)state;
    assert_true(is_direct_after(building()));
    assert_not_direct_if(building(), budgets.favours_direct = false);
    assert_not_direct_if(building(), budgets.is_survival_recent[GEN0] = false);

    assert_not_direct_if(building(), heap.tuning.latency_mode = LATENCY_LOW);
    assert_not_direct_if(building(), cycle = CYCLE_SWEEPING);
    assert_not_direct_if(building(), cycle = CYCLE_LOGGING);
}

static void direct_allocation_ends_for_a_measurement_or_a_compaction(void **state) {
    (void)state;
    struct situation direct = building();
    direct.heap.is_direct = true;
    direct.heap.old_bytes = direct.heap.entered_bytes[GEN2] = direct.old_trigger_bytes;
    assert_true(is_direct_after(direct));
    assert_not_direct_if(direct, heap.entered_bytes[GEN2]--);
    struct situation out_of_room = direct;
    out_of_room.heap.entered_bytes[GEN2]--;
    assert_true(
        choose_plan(&(struct request){GEN2, .reason = REASON_LARGE_ALLOCATION}, &out_of_room).is_direct);
    assert_not_direct_if(direct, heap.old_bytes /= 3);
    assert_not_direct_if(direct, heap.old_gap_bytes = MEGABYTES(100));
}

static void workers_grow_with_the_work_from_one_to_all(void **state) {
    (void)state;
    struct situation situation = ordinary();

    unsigned count = choose_plan(&for_gen0_budget, &situation).worker_count;
    assert_int_equal(count, 1);
    for (size_t bytes = 1; bytes < MEGABYTES(1 << 20); bytes *= 2) {
        situation.heap.young_bytes[GEN0] = bytes;
        assert_in_range(choose_plan(&for_gen0_budget, &situation).worker_count, count, 64);
        count = choose_plan(&for_gen0_budget, &situation).worker_count;
    }
    assert_int_equal(count, 64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oldest_generation_over_its_budget_is_chosen),
        cmocka_unit_test(gen1_is_collected_before_it_outgrows_a_pause_unless_its_size_was_asked_for),
        cmocka_unit_test(productivity_depends_on_the_generations_own_budget),
        cmocka_unit_test(induced_collections_that_add_up_to_gen0s_budget_let_the_older_budgets_be_seen),
        cmocka_unit_test(what_precedes_an_induced_collection_leaves_it_the_dead_to_find),
        cmocka_unit_test(gen2_is_collected_in_the_background_only_if_everything_allows_it),
        cmocka_unit_test(new_weak_entries_count_against_blocking),
        cmocka_unit_test(a_cycles_next_pause_follows_from_its_state),
        cmocka_unit_test(a_young_collection_gives_way_to_the_pause_that_a_cycle_wants),
        cmocka_unit_test(direct_allocation_begins_on_recent_high_survival_and_if_nobody_objects),
        cmocka_unit_test(direct_allocation_ends_for_a_measurement_or_a_compaction),
        cmocka_unit_test(workers_grow_with_the_work_from_one_to_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
