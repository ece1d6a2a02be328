/* When finalizers run, how often and in what order, and what they keep alive meanwhile. */
#include "hosts/native/native.h"
#include "tests/support/child.h"
#include "tests/support/watch.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What the finalizers did. The test reads it after waiting for them. */
static struct record {
    size_t runs;
    uint64_t values[8], referent_value;
    pthread_t thread;
    sem_t is_blocked, may_go_on;
} record;

static struct fixture *start(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=8MB");
    record = (struct record){0};
    sem_init(&record.is_blocked, 0, 0);
    sem_init(&record.may_go_on, 0, 0);
    return f;
}

static void wait_blocked(harrow_thread *thread, sem_t *semaphore) {
    harrow_blocking_begin(thread);
    sem_wait(semaphore);
    harrow_blocking_end(thread);
}

/* ---- Finalizers. Their data is the fixture. ---- */

static void note(harrow_thread *thread, void *object, void *data) {
    (void)thread, (void)data;
    const struct node *node = object;
    record.values[record.runs++ % COUNT_OF(record.values)] = node->value;
    record.referent_value = node->left ? node->left->value : 0;
    record.thread = pthread_self();
}

static void resurrect(harrow_thread *thread, void *object, void *f) {
    note(thread, object, f);
    ((struct fixture *)f)->roots[0] = object;
}

static void reregister_once(harrow_thread *thread, void *object, void *f) {
    note(thread, object, f);
    if (record.runs == 1)
        harrow_reregister_finalizer(thread, object);
}

static void dispose_referent(harrow_thread *thread, void *object, void *f) {
    (void)f;
    harrow_dispose(thread, ((struct node *)object)->left);
}

static void collect_and_wait(harrow_thread *thread, void *object, void *f) {
    harrow_new(thread, ((struct fixture *)f)->node_type);
    harrow_collect(thread, 2, HARROW_COLLECT_COMPACTING);
    harrow_wait_for_finalizers(thread);
    note(thread, object, f);
}

static void block(harrow_thread *thread, void *object, void *f) {
    (void)object, (void)f;
    sem_post(&record.is_blocked);
    wait_blocked(thread, &record.may_go_on);
}

/* ---- Mortals: nodes with a finalizer ---- */

static const harrow_type *mortal_type(struct fixture *f, harrow_finalizer *finalizer, unsigned flags) {
    const size_t offset = offsetof(struct node, left);
    harrow_type_spec spec = {.size = sizeof spec,
                             .name = finalizer == block ? "blocker" : "mortal",
                             .bytes = sizeof(struct node),
                             .reference_offsets = &offset,
                             .reference_count = 1,
                             .flags = flags,
                             .finalizer = finalizer,
                             .finalizer_data = f};
    return harrow_define_type(f->heap, &spec, NULL);
}

enum { REFERENT_VALUE = 42 };

/* Nothing refers to it, and it alone refers to a plain node. Gen0 has room, so neither moves meanwhile. */
static struct node *new_mortal_of(struct fixture *f, const harrow_type *type) {
    struct node *referent = new_node(f, REFERENT_VALUE), *mortal = harrow_new(f->thread, type);
    assert_non_null(mortal);
    mortal->left = referent;
    return mortal;
}

static struct node *new_mortal(struct fixture *f, harrow_finalizer *finalizer) {
    return new_mortal_of(f, mortal_type(f, finalizer, 0));
}

static size_t runs_after_collecting(struct fixture *f, int generation) {
    collect(f, generation, HARROW_COLLECT_FORCED);
    harrow_wait_for_finalizers(f->thread);
    return record.runs;
}

/* ---- Life and death ---- */

static void a_dead_object_is_finalized_once_on_another_thread(void **state) {
    struct fixture *f = start(state);
    harrow_handle *mortal = watch(f, new_mortal(f, note));
    assert_int_equal(runs_after_collecting(f, 0), 1);
    assert_false(pthread_equal(record.thread, pthread_self()));
    assert_int_equal(record.referent_value, REFERENT_VALUE);
    assert_int_equal(runs_after_collecting(f, 0), 1);
    assert_int_equal(harrow_generation_of(f->thread, harrow_handle_get(mortal)), 1);
    assert_int_equal(runs_after_collecting(f, 1), 1);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void a_live_object_is_finalized_only_when_its_generation_finds_it_dead(void **state) {
    struct fixture *f = start(state);
    f->roots[0] = new_mortal(f, note);
    for (int generation = 0; generation <= 2; generation++)
        assert_int_equal(runs_after_collecting(f, generation), 0);
    f->roots[0] = NULL;
    assert_int_equal(runs_after_collecting(f, 1), 0);
    assert_int_equal(runs_after_collecting(f, 2), 1);
}

static void short_weak_handles_clear_before_finalization_and_long_ones_after(void **state) {
    struct fixture *f = start(state);
    struct node *mortal = new_mortal(f, note);
    harrow_handle *short_ones[] = {new_handle(f, HARROW_HANDLE_SHORT_WEAK, mortal),
                                   new_handle(f, HARROW_HANDLE_SHORT_WEAK, mortal->left)};
    harrow_handle *long_ones[] = {watch(f, mortal), watch(f, mortal->left)};
    assert_int_equal(runs_after_collecting(f, 2), 1);
    assert_true(!harrow_handle_get(short_ones[0]) && !harrow_handle_get(short_ones[1]));
    assert_true(harrow_handle_get(long_ones[0]) && harrow_handle_get(long_ones[1]));
    assert_int_equal(runs_after_collecting(f, 2), 1);
    assert_true(!harrow_handle_get(long_ones[0]) && !harrow_handle_get(long_ones[1]));
}

static void a_dependent_lasts_through_the_finalization_of_its_key(void **state) {
    struct fixture *f = start(state);
    struct node *key = new_mortal(f, note);
    harrow_handle *pair = new_dependent_handle(f, key, new_node(f, 1));
    assert_int_equal(runs_after_collecting(f, 2), 1);
    assert_non_null(harrow_handle_get(pair));
    assert_true(list_is_intact(harrow_handle_get_dependent(pair), 1));
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_true(!harrow_handle_get(pair) && !harrow_handle_get_dependent(pair));
}

static void a_resurrected_object_is_usable_and_is_not_finalized_again(void **state) {
    struct fixture *f = start(state);
    struct node *mortal = new_mortal(f, resurrect);
    harrow_handle *short_one = new_handle(f, HARROW_HANDLE_SHORT_WEAK, mortal), *long_one = watch(f, mortal);
    assert_int_equal(runs_after_collecting(f, 2), 1);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    assert_int_equal(((struct node *)f->roots[0])->left->value, REFERENT_VALUE);
    assert_null(harrow_handle_get(short_one));
    assert_ptr_equal(harrow_handle_get(long_one), f->roots[0]);
    assert_false(harrow_dispose(f->thread, f->roots[0]));
    f->roots[0] = NULL;
    assert_int_equal(runs_after_collecting(f, 2), 1);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void critical_finalizers_run_after_ordinary_ones(void **state) {
    struct fixture *f = start(state);
    const harrow_type *types[] = {mortal_type(f, note, HARROW_TYPE_CRITICAL_FINALIZER),
                                  mortal_type(f, note, 0)};
    const size_t count = COUNT_OF(record.values);
    for (size_t i = 0; i < count; i++)
        new_mortal_of(f, types[i % 2])->value = i % 2 == 0;
    assert_int_equal(runs_after_collecting(f, 2), count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(record.values[i], i >= count / 2);
}

static void a_finalizer_may_allocate_collect_and_wait(void **state) {
    struct fixture *f = start(state);
    new_mortal(f, collect_and_wait);
    assert_int_equal(runs_after_collecting(f, 0), 1);
    assert_int_equal(record.referent_value, REFERENT_VALUE);
}

/* ---- Suppressing, registering again and disposing ---- */

static void registrations_add_up_and_suppressions_do_not(void **state) {
    static const struct {
        const char *calls; /* Suppress, Reregister, Dispose */
        size_t runs_at_once, runs_in_all;
    } cases[] = {{"S", 0, 0},   {"SS", 0, 0}, {"SR", 0, 1}, {"R", 0, 2},  {"RR", 0, 3}, {"RS", 0, 1},
                 {"RSS", 0, 1}, {"D", 1, 1},  {"DD", 1, 1}, {"SD", 0, 0}, {"DR", 1, 2}, {"SRD", 1, 1}};
    struct fixture *f = start(state);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        record.runs = 0;
        struct node *mortal = new_mortal(f, note);
        for (const char *call = cases[i].calls; *call; call++) {
            size_t runs = record.runs;
            if (*call == 'S')
                harrow_suppress_finalizer(f->thread, mortal);
            else if (*call == 'R')
                assert_true(harrow_reregister_finalizer(f->thread, mortal));
            else
                runs += harrow_dispose(f->thread, mortal);
            assert_int_equal(record.runs, runs);
        }
        assert_int_equal(record.runs, cases[i].runs_at_once);
        assert_int_equal(runs_after_collecting(f, 2), cases[i].runs_in_all);
        assert_int_equal(fixture_object_bytes(f) == 0, cases[i].runs_in_all == cases[i].runs_at_once);
        assert_int_equal(runs_after_collecting(f, 2), cases[i].runs_in_all);
    }
}

static void registering_again_in_the_finalizer_gives_a_later_run(void **state) {
    struct fixture *f = start(state);
    new_mortal(f, reregister_once);
    assert_int_equal(runs_after_collecting(f, 2), 1);
    assert_int_equal(runs_after_collecting(f, 2), 2);
    assert_int_equal(runs_after_collecting(f, 2), 2);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void an_object_without_a_finalizer_ignores_these_calls(void **state) {
    struct fixture *f = start(state);
    struct node *node = new_node(f, 1);
    assert_true(harrow_reregister_finalizer(f->thread, node));
    assert_false(harrow_dispose(f->thread, node));
    harrow_suppress_finalizer(f->thread, node);
    assert_int_equal(runs_after_collecting(f, 0), 0);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static struct node *new_part_of_dead_owner(struct fixture *f) {
    struct node *part = new_mortal(f, note);
    new_mortal(f, dispose_referent)->left = part;
    return part;
}

static void a_part_that_its_owner_disposes_of_is_released_at_most_once(void **state) {
    struct fixture *f = start(state);
    new_part_of_dead_owner(f);
    assert_int_equal(runs_after_collecting(f, 2), 1);
    assert_true(harrow_dispose(f->thread, new_part_of_dead_owner(f)));
    assert_true(pthread_equal(record.thread, pthread_self()));
    assert_int_equal(runs_after_collecting(f, 2), 2);
    harrow_suppress_finalizer(f->thread, new_part_of_dead_owner(f));
    assert_int_equal(runs_after_collecting(f, 2), 2);
}

/* ---- A finalizer that blocks, and shutdown ---- */

enum { WAITING_COUNT = 1000 };

static struct fixture *start_with_blocked_finalizer(void **state) {
    struct fixture *f = start(state);
    new_mortal(f, block);
    collect(f, 0, HARROW_COLLECT_FORCED);
    wait_blocked(f->thread, &record.is_blocked);
    const harrow_type *type = mortal_type(f, note, 0);
    for (size_t i = 0; i < WAITING_COUNT; i++)
        new_mortal_of(f, type);
    collect(f, 0, HARROW_COLLECT_FORCED);
    return f;
}

static void a_blocked_finalizer_holds_up_the_others_but_no_collection(void **state) {
    struct fixture *f = start_with_blocked_finalizer(state);
    for (int generation = 0; generation <= 2; generation++)
        collect(f, generation, HARROW_COLLECT_COMPACTING);
    harrow_stats stats = fixture_stats(f);
    size_t runs = record.runs;
    sem_post(&record.may_go_on);
    assert_int_equal(runs, 0);
    assert_int_equal(stats.finalizers_pending, WAITING_COUNT);
    assert_string_equal(stats.running_finalizer, "blocker");

    harrow_wait_for_finalizers(f->thread);
    assert_int_equal(record.runs, WAITING_COUNT);
    assert_int_equal(record.referent_value, REFERENT_VALUE);
    assert_int_equal(fixture_stats(f).finalizers_pending, 0);
    assert_null(fixture_stats(f).running_finalizer);
}

/* Backdates the finalizer, so that the timer finds it overdue at its next tick. */
static void exit_once_warned(void **state) {
    struct fixture *f = start_with_blocked_finalizer(state);
    subtract_relaxed(&f->heap->finalizer.running_since_ns, 5 * (uint64_t)NS_PER_S);
    harrow_blocking_begin(f->thread);
    for (struct stat errors; fstat(STDERR_FILENO, &errors) == 0 && errors.st_size == 0;)
        sleep_ns(NS_PER_MS);
    exit(record.runs == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void a_stuck_finalizer_is_reported_by_type_and_does_not_hold_up_exit(void **state) {
    struct child_outcome outcome = run_in_child(exit_once_warned, state);
    assert_int_equal(outcome.status, 0);
    assert_non_null(strstr(outcome.errors, "the finalizer of type blocker"));
    assert_non_null(strstr(outcome.errors, "1000 more objects wait"));
}

static void *release_once_destroying(void *argument) {
    harrow_heap *heap = argument;
    while (!load_ordered(&heap->finalizer.must_stop))
        sleep_ns(NS_PER_MS);
    sem_post(&record.may_go_on);
    return NULL;
}

static void destroying_the_heap_runs_no_more_finalizers(void **state) {
    struct fixture *f = start_with_blocked_finalizer(state);
    f->roots[0] = new_mortal(f, note);
    new_mortal(f, note);
    pthread_t releaser;
    assert_int_equal(pthread_create(&releaser, NULL, release_once_destroying, f->heap), 0);
    fixture_join(fixture_start(state, ""), releaser);
    assert_int_equal(record.runs, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_dead_object_is_finalized_once_on_another_thread),
        ON_BOTH_BACKENDS(a_live_object_is_finalized_only_when_its_generation_finds_it_dead),
        ON_BOTH_BACKENDS(short_weak_handles_clear_before_finalization_and_long_ones_after),
        ON_BOTH_BACKENDS(a_dependent_lasts_through_the_finalization_of_its_key),
        ON_BOTH_BACKENDS(a_resurrected_object_is_usable_and_is_not_finalized_again),
        ON_BOTH_BACKENDS(critical_finalizers_run_after_ordinary_ones),
        ON_BOTH_BACKENDS(a_finalizer_may_allocate_collect_and_wait),
        ON_BOTH_BACKENDS(registrations_add_up_and_suppressions_do_not),
        ON_BOTH_BACKENDS(registering_again_in_the_finalizer_gives_a_later_run),
        ON_BOTH_BACKENDS(an_object_without_a_finalizer_ignores_these_calls),
        ON_BOTH_BACKENDS(a_part_that_its_owner_disposes_of_is_released_at_most_once),
        ON_BOTH_BACKENDS(a_blocked_finalizer_holds_up_the_others_but_no_collection),
        ON_BOTH_BACKENDS(a_stuck_finalizer_is_reported_by_type_and_does_not_hold_up_exit),
        ON_BOTH_BACKENDS(destroying_the_heap_runs_no_more_finalizers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
