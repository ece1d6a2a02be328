/* The final pause of a cycle stays near its goal however much ephemerons and finalizers keep alive, and the
 * program sees nothing of the attempts that give up. Times are the simulated machine's. */
#include "core/collect/state.h"
#include "core/heap/commit.h"
#include "hosts/native/native.h"
#include "tests/support/sim/pause_timing.h"
#include "tests/support/sim/stepping.h"
#include "tests/support/watch.h"

/* Marking a list takes several times the goal. */
#define HURRIED "Gen0Size=64MB Gen1Size=64MB Gen2Size=1GB PauseGoal=1ms Verify=true"
enum { LENGTH = 400000, MOST_PAUSE_NS = 2 * NS_PER_MS };

/* Of the fixture's roots: the latest that were made. */
enum { OWNER = FIXTURE_ROOT_COUNT - 2, LIST };

static struct fixture *start(void **state, const char *settings) {
    struct fixture *f = fixture_start(state, settings);
    marker_take_over(f);
    return f;
}

/* With all objects old, and all roots dropped. */
static void start_cycle(struct fixture *f) {
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_FORCED);
    for (size_t i = 0; i < FIXTURE_ROOT_COUNT; i++)
        f->roots[i] = NULL;
    marker_start(f);
    instance_exclusively(&f->heap->instance, add_timing, collector_of(f->heap));
}

static void run_one_attempt(struct fixture *f) {
    for (unsigned before = timing.pauses; timing.pauses == before;)
        marker_step(f);
}

static void give_up_once(struct fixture *f) {
    run_one_attempt(f);
    assert_int_equal(marker_state(f), CYCLE_MARKING);
}

static void finish_in_short_pauses(struct fixture *f) {
    marker_run_to(f, CYCLE_SWEEPING);
    assert_in_range(timing.longest_ns, 1, MOST_PAUSE_NS);
}

static harrow_handle *dependent_list(struct fixture *f, void *const *key) {
    build_list(f, &f->roots[LIST], LENGTH);
    return new_dependent_handle(f, *key, f->roots[LIST]);
}

/* Each attempt finds a root to a key that no step could have seen. */
static void keys_that_keep_turning_up_make_no_pause_long(void **state) {
    enum { COUNT = 6 };
    struct fixture *f = start(state, HURRIED);
    harrow_handle *entries[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        f->roots[i] = new_node(f, i);
        entries[i] = dependent_list(f, &f->roots[i]);
    }
    start_cycle(f);
    for (size_t i = 0; i < COUNT && marker_state(f) != CYCLE_SWEEPING; i++) {
        f->roots[0] = harrow_handle_get(entries[i]);
        run_one_attempt(f);
    }
    finish_in_short_pauses(f);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(list_is_intact(harrow_handle_get_dependent(entries[i]), LENGTH));
}

/* The pages are written too fast for any attempt, so one must overrun. But it need not also mark the list. */
static void an_attempt_that_must_get_on_still_leaves_much_marking_to_the_steps(void **state) {
    enum { TABLE_LENGTH = 2 << 20, FAILURES = 3 };
    struct fixture *f = start(state, HURRIED);
    harrow_handle *table = new_handle(f, HARROW_HANDLE_STRONG, new_references(f, TABLE_LENGTH));
    f->roots[0] = new_node(f, 0);
    harrow_handle *entry = dependent_list(f, &f->roots[0]);
    start_cycle(f);
    for (int i = 0; i <= FAILURES; i++) {
        marker_run_to(f, CYCLE_FINISHING);
        harrow_note_written(f->thread, harrow_handle_get(table));
        f->roots[0] = i == FAILURES ? harrow_handle_get(entry) : NULL;
        give_up_once(f);
    }
    while (marker_state(f) != CYCLE_SWEEPING) {
        assert_in_range(timing.pauses, 0, FAILURES + 2);
        marker_run_to(f, CYCLE_FINISHING);
        harrow_note_written(f->thread, harrow_handle_get(table));
        run_one_attempt(f);
    }
    assert_true(list_is_intact(harrow_handle_get_dependent(entry), LENGTH));
}

/* The final pause collects gen1 too. Taken for the cost of a handle, this would not limit the young budgets.
 */
static void copying_a_dependent_is_timed_as_copying(void **state) {
    struct fixture *f = start(state, "Gen0Size=64MB");
    f->roots[0] = new_node(f, 0);
    dependent_list(f, &f->roots[0]);
    f->roots[LIST] = NULL;
    collect(f, 0, HARROW_COLLECT_FORCED);
    const struct young_outcome *young = &collector_of(f->heap)->pause.young;
    assert_true(young->copy_ns > 10 * young->handle_ns);
}

/* ---- Revival ---- */

/* Its guard keeps a list alive, through `left`. Returns a long weak handle to it. */
static harrow_handle *new_owner(struct fixture *f, size_t length) {
    build_list(f, &f->roots[LIST], length);
    struct node *owner = f->roots[OWNER] = new_node(f, 0);
    owner->left = f->roots[LIST];
    assert_true(harrow_guard(f->thread, owner));
    return new_handle(f, HARROW_HANDLE_LONG_WEAK, owner);
}

static void expect_owner_in_queue(struct fixture *f, const harrow_handle *handle, size_t length) {
    const struct node *owner = harrow_take_dead(f->thread);
    assert_non_null(owner);
    assert_ptr_equal(owner, harrow_handle_get(handle));
    assert_true(list_is_intact(owner->left, length));
}

static void many_dead_objects_with_long_weak_handles_make_no_pause_long(void **state) {
    enum { COUNT = 4000, EACH = 100 };
    struct fixture *f = start(state, HURRIED);
    void **owners = harrow_elements(f->roots[0] = new_references(f, 4 * COUNT));
    for (size_t i = 0; i < COUNT; i++)
        harrow_store(f->thread, &owners[i], harrow_handle_get(new_owner(f, EACH)));
    start_cycle(f);
    finish_in_short_pauses(f);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(list_is_intact(((struct node *)harrow_take_dead(f->thread))->left, EACH));
    assert_int_equal(collector_of(f->heap)->cycle.marking.revived_bytes, COUNT * (EACH + 1) * NODE_BYTES);
}

static void what_a_dead_key_keeps_for_its_finalizer_makes_no_pause_long(void **state) {
    struct fixture *f = start(state, HURRIED);
    assert_true(harrow_guard(f->thread, f->roots[0] = new_bytes(f, 8)));
    harrow_handle *entry = dependent_list(f, &f->roots[0]);
    start_cycle(f);
    finish_in_short_pauses(f);
    assert_ptr_equal(harrow_take_dead(f->thread), harrow_handle_get(entry));
    assert_true(list_is_intact(harrow_handle_get_dependent(entry), LENGTH));
}

static void an_object_with_no_finalizer_loses_its_weak_handles_all_at_once(void **state) {
    struct fixture *f = start(state, HURRIED);
    harrow_handle *owner = new_owner(f, LENGTH);
    harrow_handle *short_to_owned = new_handle(f, HARROW_HANDLE_SHORT_WEAK, f->roots[LIST]);
    f->roots[0] = new_node(f, 0);
    harrow_handle *short_weak = new_handle(f, HARROW_HANDLE_SHORT_WEAK, f->roots[0]);
    harrow_handle *long_weak = new_handle(f, HARROW_HANDLE_LONG_WEAK, f->roots[0]);
    start_cycle(f);
    for (give_up_once(f); marker_state(f) != CYCLE_SWEEPING; marker_step(f)) {
        assert_true(harrow_handle_get(short_weak) && harrow_handle_get(long_weak));
        assert_true(harrow_handle_get(short_to_owned) && !harrow_take_dead(f->thread));
    }
    assert_true(!harrow_handle_get(short_weak) && !harrow_handle_get(long_weak));
    assert_null(harrow_handle_get(short_to_owned));
    expect_owner_in_queue(f, owner, LENGTH);
}

/* Verify finds it if the list is counted twice. */
static void an_object_that_is_taken_back_between_attempts_is_not_finalized(void **state) {
    struct fixture *f = start(state, HURRIED);
    harrow_handle *owner = new_owner(f, LENGTH);
    harrow_handle *short_weak = new_handle(f, HARROW_HANDLE_SHORT_WEAK, f->roots[LIST]);
    start_cycle(f);
    give_up_once(f);
    f->roots[0] = harrow_handle_get(owner);
    marker_run_to(f, CYCLE_SWEEPING);
    assert_null(harrow_take_dead(f->thread));
    assert_true(list_is_intact(harrow_handle_get(short_weak), LENGTH));
}

/* The store goes into a later region of a large array, before the passes or after them. */
static void a_store_into_a_revived_object_is_seen(void **state) {
    enum { SLOTS = 200000 };
    for (int is_late = 0; is_late <= 1; is_late++) {
        struct fixture *f = start(state, HURRIED);
        harrow_handle *owner = new_owner(f, LENGTH);
        void **slots = harrow_elements(f->roots[0] = new_references(f, SLOTS));
        harrow_store(f->thread, &((struct node *)f->roots[OWNER])->right, f->roots[0]);
        build_list(f, &f->roots[1], 10);
        harrow_handle *stray = new_handle(f, HARROW_HANDLE_LONG_WEAK, f->roots[1]);
        start_cycle(f);
        give_up_once(f);
        marker_run_to(f, is_late ? CYCLE_FINISHING : CYCLE_REVISITING);
        harrow_store(f->thread, &slots[SLOTS - 1], harrow_handle_get(stray));
        finish_in_short_pauses(f);
        expect_owner_in_queue(f, owner, LENGTH);
        assert_true(list_is_intact(harrow_handle_get(stray), 10));
    }
}

struct table {
    harrow_object object;
    struct node *weak, *key, *dependent;
};

static void report_table(harrow_tracer *tracer, void *object) {
    struct table *table = object;
    harrow_trace_weak_slots(tracer, &table->weak, 1);
    harrow_trace_ephemerons(tracer, &table->key, 1);
}

/* The steps meet the table, behind the list. Its dependent is kept for the finalizer, and no more than that.
 */
static void weak_slots_in_a_revived_object_are_settled(void **state) {
    const harrow_type_spec specs[] = {
        {.size = sizeof *specs, .bytes = sizeof(struct table), .trace = report_table},
        {.size = sizeof *specs,
         .bytes = sizeof(struct table),
         .weak_offsets = &(size_t){offsetof(struct table, weak)},
         .weak_count = 1,
         .ephemeron_offsets = &(size_t){offsetof(struct table, key)},
         .ephemeron_count = 1}};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        struct fixture *f = start(state, HURRIED);
        harrow_handle *owner = new_owner(f, LENGTH);
        struct table *table = f->roots[0] =
            harrow_new(f->thread, harrow_define_type(f->heap, &specs[i], NULL));
        table->weak = f->roots[1] = new_node(f, 1), table->key = f->roots[OWNER],
        table->dependent = new_node(f, 2);
        harrow_handle *short_weak = new_handle(f, HARROW_HANDLE_SHORT_WEAK, table->dependent);
        harrow_handle *long_weak = new_handle(f, HARROW_HANDLE_LONG_WEAK, table);
        struct node *last = f->roots[LIST];
        while (last->left)
            last = last->left;
        harrow_store(f->thread, &last->right, table);
        start_cycle(f);
        finish_in_short_pauses(f);
        expect_owner_in_queue(f, owner, LENGTH);
        table = harrow_handle_get(long_weak);
        assert_true(table && !table->weak && table->key && table->dependent->value == 2);
        assert_null(harrow_handle_get(short_weak));
    }
}

static size_t outside_bytes(struct fixture *f) {
    const struct commit_account *account = &space_of(f->heap)->account;
    return account->committed_bytes - account->granule_count * GRANULE_COST_BYTES;
}

static void a_revival_that_is_abandoned_or_short_of_memory_loses_nothing(void **state) {
    for (int is_abandoned = 0; is_abandoned <= 1; is_abandoned++) {
        struct fixture *f = start(state, HURRIED);
        harrow_handle *owner = new_owner(f, LENGTH);
        start_cycle(f);
        size_t before_bytes = outside_bytes(f);
        give_up_once(f);
        assert_true(outside_bytes(f) > before_bytes);
        if (is_abandoned) {
            collect(f, 2, HARROW_COLLECT_FORCED);
        } else {
            space_of(f->heap)->account.failure_period = 1;
            marker_run_to(f, CYCLE_SWEEPING);
            assert_true(timing.longest_ns > MOST_PAUSE_NS);
        }
        assert_int_equal(outside_bytes(f), before_bytes);
        expect_owner_in_queue(f, owner, LENGTH);
    }
}

/* ---- Weak slots ---- */

/* Every other target dies. With four workers, one alone would take twice the bound. */
static void the_team_shares_a_large_weak_table(void **state) {
    enum { COUNT = 1000000 };
    struct fixture *f = start(state, "Gen0Size=64MB Gen1Size=64MB Gen2Size=1GB PauseGoal=50ms");
    harrow_type_spec spec = {.size = sizeof spec,
                             .flags = HARROW_TYPE_ARRAY,
                             .bytes = sizeof(void *),
                             .weak_offsets = &(size_t){0},
                             .weak_count = 1};
    void *table = harrow_new_array(f->thread, harrow_define_type(f->heap, &spec, NULL), COUNT);
    new_handle(f, HARROW_HANDLE_STRONG, table);
    harrow_handle *kept = new_handle(f, HARROW_HANDLE_STRONG, f->roots[0] = new_node(f, 0));
    f->roots[1] = new_node(f, 1);
    void **slots = harrow_elements(table);
    for (size_t i = 0; i < COUNT; i++)
        harrow_store(f->thread, &slots[i], f->roots[i % 2]);
    start_cycle(f);
    marker_run_to(f, CYCLE_SWEEPING);
    assert_int_equal(timing.pauses, 1);
    assert_in_range(timing.longest_ns, 1, NS_PER_MS);
    for (size_t i = 0; i < COUNT; i++)
        assert_ptr_equal(slots[i], i % 2 ? NULL : harrow_handle_get(kept));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(keys_that_keep_turning_up_make_no_pause_long),
        ON_BOTH_BACKENDS(an_attempt_that_must_get_on_still_leaves_much_marking_to_the_steps),
        ON_BOTH_BACKENDS(copying_a_dependent_is_timed_as_copying),
        ON_BOTH_BACKENDS(many_dead_objects_with_long_weak_handles_make_no_pause_long),
        ON_BOTH_BACKENDS(what_a_dead_key_keeps_for_its_finalizer_makes_no_pause_long),
        ON_BOTH_BACKENDS(an_object_with_no_finalizer_loses_its_weak_handles_all_at_once),
        ON_BOTH_BACKENDS(an_object_that_is_taken_back_between_attempts_is_not_finalized),
        ON_BOTH_BACKENDS(a_store_into_a_revived_object_is_seen),
        ON_BOTH_BACKENDS(weak_slots_in_a_revived_object_are_settled),
        ON_BOTH_BACKENDS(a_revival_that_is_abandoned_or_short_of_memory_loses_nothing),
        ON_SERVER(the_team_shares_a_large_weak_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
