/* Ordinary programs whose pauses could grow with all that they have ever built. Each test counts the cards,
 * handles, bytes or collections that would grow, and never reads a clock. */
#include "core/collect/state.h"
#include "core/heap/cards.h"
#include "hosts/native/native.h"
#include "tests/support/semaphore.h"
#include "tests/support/sim/stepping.h"
#include "tests/support/watch.h"

/* Only the test collects, and no pause runs out of time. */
#define UNHURRIED "Gen0Size=64MB Gen1Size=64MB Gen2Size=1GB PauseGoal=10s"

enum { FEW = 16 };

static struct tally {
    struct observer observer;
    struct collector *collector;
    struct collection_record last; /* of a pause */
    size_t marking_handles;        /* the most that a cycle's trace had before it, in that pause */
} tally;

static void count_handle(struct handle *handle, enum handle_kind kind, void *count) {
    (void)handle, (void)kind;
    ++*(size_t *)count;
}

static void take_note(void *self, const struct event *event) {
    (void)self;
    const struct trace *marking = &tally.collector->cycle.marking;
    if (event->kind == EVENT_PAUSE_BEGAN) {
        tally.marking_handles = 0;
    } else if (event->kind == EVENT_PAUSE_ENDED) {
        tally.last = *event->record;
    } else if (event->kind == EVENT_PHASE_ENDED && marking->is_open) {
        size_t count = 0;
        handles_visit(&tally.collector->handles, (struct handle_filter){ALL_HANDLES, marking->handle_sets},
                      WHOLE_TABLE, count_handle, &count);
        tally.marking_handles = larger(tally.marking_handles, count);
    }
}

static void add_tally(void *collector) {
    tally = (struct tally){.observer.notify = take_note, .collector = collector};
    collector_add_observer(collector, &tally.observer);
}

static struct fixture *start(void **state, const char *settings) {
    struct fixture *f = fixture_start(state, settings);
    instance_exclusively(&f->heap->instance, add_tally, collector_of(f->heap));
    return f;
}

/* The garbage keeps survival low, so that no region grows older merely for being dense. */
static struct collection_record collect_amid_garbage(struct fixture *f, int generation) {
    make_garbage(f, KILOBYTES(400));
    collect(f, generation, HARROW_COLLECT_FORCED);
    return tally.last;
}

/* ---- A young object that many old ones refer to ---- */

/* If the owner stayed young, each pause would scan the cards of the whole list. */
static void grow_a_list_that_refers_to(struct fixture *f, struct node *owner) {
    enum { ROUNDS = 40, NODES_PER_ROUND = 2000 };
    size_t length = 0, cards = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < NODES_PER_ROUND; i++) {
            struct node *node = new_node(f, ++length);
            node->left = f->roots[0];
            node->right = owner;
            f->roots[0] = node;
        }
        cards += collect_amid_garbage(f, round % 4 == 3).dirty_cards;
    }
    assert_int_equal(harrow_generation_of(f->thread, owner), 2);
    assert_in_range(cards, 1, length * NODE_BYTES / CARD_BYTES);
    assert_in_range(collect_amid_garbage(f, 1).dirty_cards, 0, FEW);
    assert_true(list_is_intact(f->roots[0], length));
    for (const struct node *node = f->roots[0]; node; node = node->left)
        assert_ptr_equal(node->right, owner);
    assert_int_equal(owner->value, 7);
}

static void an_owner_in_a_local_grows_old(void **state) {
    struct fixture *f = start(state, UNHURRIED);
    fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE);
    grow_a_list_that_refers_to(f, new_node(f, 7));
}

static void a_pinned_owner_grows_old(void **state) {
    struct fixture *f = start(state, UNHURRIED);
    grow_a_list_that_refers_to(f, harrow_handle_get(new_handle(f, HARROW_HANDLE_PINNED, new_node(f, 7))));
}

enum { FILLED_LENGTH = 200000, FILLED_CARDS = FILLED_LENGTH * sizeof(void *) / CARD_BYTES };

/* The sentinel may cost the array's cards in `costly_pauses` collections of gen0, and in as many of gen1. */
static void fill_an_old_array(struct fixture *f, harrow_handle_kind kind, int costly_pauses) {
    void **slots = harrow_elements(f->roots[0] = new_references(f, FILLED_LENGTH));
    harrow_handle *sentinel = new_handle(f, kind, new_node(f, 7));
    for (size_t i = 0; i < FILLED_LENGTH; i++)
        harrow_store(f->thread, &slots[i], harrow_handle_get(sentinel));

    for (int generation = 0; generation <= 1; generation++) {
        assert_true(collect_amid_garbage(f, generation).dirty_cards >= FILLED_CARDS);
        for (int i = 1; i < costly_pauses; i++)
            collect_amid_garbage(f, generation);
        assert_int_equal(harrow_generation_of(f->thread, harrow_handle_get(sentinel)), generation + 1);
        assert_in_range(collect_amid_garbage(f, generation).dirty_cards, 0, FEW);
    }
    for (size_t i = 0; i < FILLED_LENGTH; i++)
        assert_ptr_equal(slots[i], harrow_handle_get(sentinel));
}

static void a_sentinel_in_gen1_costs_gen0_no_cards(void **state) {
    fill_an_old_array(start(state, UNHURRIED), HARROW_HANDLE_STRONG, 1);
}

static void a_pinned_sentinel_costs_its_cards_only_a_few_times(void **state) {
    fill_an_old_array(start(state, UNHURRIED), HARROW_HANDLE_PINNED, 2);
}

/* .NET's bulk copies set cards in any generation. Taken for work, they would have garbage promoted untraced.
 */
static void cards_in_gen0_are_not_expected_to_cost_anything(void **state) {
    struct fixture *f = start(state, UNHURRIED);
    struct space *space = space_of(f->heap);
    f->roots[0] = new_node(f, 0);
    collect(f, 0, HARROW_COLLECT_FORCED);
    f->roots[1] = new_references(f, FILLED_LENGTH);
    card_set(space, f->roots[0], true);
    card_set(space, f->roots[1], true);
    for (size_t i = 0; i < 10000; i++)
        card_set(space, new_references(f, 60), true);
    assert_int_equal(cards_estimate(space).in_gen1, 1);
    assert_int_equal(cards_estimate(space).in_gen2, 1);
}

/* ---- Pins ---- */

/* They are too close together for the room around them to be worth that. Only the few in the last region,
 * which is nearly empty, stay young. */
static void long_held_pins_leave_young_pauses(void **state) {
    enum { COUNT = 10000, MOST_COLLECTIONS = 2, MOST_YOUNG = 100 };
    static struct node *nodes[COUNT];
    static harrow_handle *pins[COUNT];
    struct fixture *f = start(state, UNHURRIED);
    for (size_t i = 0; i < COUNT; i++) {
        pins[i] = new_handle(f, HARROW_HANDLE_PINNED, nodes[i] = new_node(f, i));
        new_bytes(f, 200);
    }
    for (int generation = 0; generation <= 1; generation++) {
        assert_int_equal(collect_amid_garbage(f, generation).pinned_objects, COUNT);
        assert_int_equal(tally.last.young_handles, COUNT);
        size_t visits = 0;
        for (int i = 0; i < MOST_COLLECTIONS && tally.last.pinned_objects; i++)
            visits += collect_amid_garbage(f, generation).pinned_objects;
        assert_in_range(visits, 0, 3 * COUNT);
        assert_in_range(tally.last.pinned_objects, 0, MOST_YOUNG);
        assert_int_equal(tally.last.young_handles, tally.last.pinned_objects);
    }
    for (size_t i = 0; i < COUNT; i++) {
        assert_ptr_equal(harrow_handle_get(pins[i]), nodes[i]);
        assert_int_equal(nodes[i]->value, i);
    }
}

/* Otherwise each pause would send a region to gen1 for every thread's latest object. */
static void a_passing_pin_stays_young(void **state) {
    struct fixture *f = start(state, UNHURRIED);
    for (int i = 0; i < 10; i++) {
        harrow_handle *pin = new_handle(f, HARROW_HANDLE_PINNED, new_node(f, 0));
        assert_int_equal(collect_amid_garbage(f, 0).pinned_objects, 1);
        assert_int_equal(harrow_generation_of(f->thread, harrow_handle_get(pin)), 0);
        harrow_handle_free(pin);
    }
}

/* ---- Threads ---- */

struct pollers {
    struct fixture *f;
    struct semaphore has_allocated, may_end;
};

static void *allocate_and_sleep(void *argument) {
    struct pollers *pollers = argument;
    harrow_thread *thread = harrow_attach(pollers->f->heap, HARROW_ATTACH_EXACT);
    CHECK(thread && harrow_new_array(thread, harrow_byte_array_type(pollers->f->heap), 100));
    harrow_blocking_begin(thread);
    semaphore_post(&pollers->has_allocated);
    semaphore_wait(&pollers->may_end);
    harrow_blocking_end(thread);
    harrow_detach(thread);
    return NULL;
}

static void many_threads_that_allocate_little_cause_no_collection(void **state) {
    enum { COUNT = 160 };
    struct fixture *f = start(state, "Gen0Size=512KB");
    struct pollers pollers = {.f = f};
    thread_id threads[COUNT];
    harrow_blocking_begin(f->thread);
    for (size_t i = 0; i < COUNT; i++) {
        CHECK(thread_start(&threads[i], allocate_and_sleep, &pollers) == 0);
        semaphore_wait(&pollers.has_allocated);
    }
    harrow_stats stats = fixture_stats(f);
    for (size_t i = 0; i < COUNT; i++)
        semaphore_post(&pollers.may_end);
    harrow_blocking_end(f->thread);
    for (size_t i = 0; i < COUNT; i++)
        fixture_join(f, threads[i]);
    assert_int_equal(stats.collections[0], 0);
    assert_in_range(stats.allocated_bytes, COUNT * 100, COUNT * KILOBYTES(2));
}

static void threads_that_come_and_go_are_charged_for_what_they_used(void **state) {
    enum { COUNT = 3000 };
    struct fixture *f = start(state, "Gen0Size=512KB");
    for (size_t i = 0; i < COUNT; i++) {
        new_node(f, i);
        fixture_reattach(f, HARROW_ATTACH_EXACT);
    }
    assert_int_equal(fixture_stats(f).collections[0], 0);
    assert_int_equal(fixture_stats(f).allocated_bytes, COUNT * NODE_BYTES);
}

/* ---- The pauses of a cycle ---- */

/* One key in a thousand dies. The final pause needs the handles of those, and no others. */
static void run_a_cycle_with_many_handles(void **state, harrow_handle_kind kind) {
    enum { COUNT = 50000, DEAD_ONE_IN = 1000, DEAD_COUNT = COUNT / DEAD_ONE_IN };
    static harrow_handle *handles[COUNT];
    struct fixture *f = start(state, UNHURRIED);
    marker_take_over(f);
    struct node **keys = harrow_elements(f->roots[0] = new_references(f, COUNT));
    for (size_t i = 0; i < COUNT; i++) {
        harrow_store(f->thread, &keys[i], new_node(f, i));
        handles[i] = new_handle(f, kind, keys[i]);
        if (kind == HARROW_HANDLE_DEPENDENT)
            harrow_handle_set_dependent(handles[i], new_node(f, COUNT + i));
    }
    make_old(f);
    for (size_t i = 0; i < COUNT; i += DEAD_ONE_IN)
        harrow_store(f->thread, &keys[i], NULL);

    marker_start(f);
    assert_in_range(tally.marking_handles + tally.last.young_handles, 0, FEW);
    marker_run_to(f, CYCLE_SWEEPING);
    bool is_weak = kind != HARROW_HANDLE_STRONG;
    assert_in_range(tally.marking_handles + tally.last.young_handles, is_weak ? DEAD_COUNT : 0,
                    DEAD_COUNT + FEW);
    marker_run_to(f, CYCLE_IDLE);

    for (size_t i = 0; i < COUNT; i++) {
        const struct node *key = harrow_handle_get(handles[i]);
        const struct node *dependent = harrow_handle_get_dependent(handles[i]);
        assert_true(is_weak ? key == keys[i] : key && key->value == i);
        assert_true(key && kind == HARROW_HANDLE_DEPENDENT ? dependent && dependent->value == COUNT + i
                                                           : !dependent);
    }
    size_t live_count = is_weak ? COUNT - DEAD_COUNT : COUNT;
    assert_int_equal(fixture_stats(f).generation_bytes[2],
                     live_count * NODE_BYTES * (kind == HARROW_HANDLE_DEPENDENT ? 2 : 1));
}

static void a_cycle_pauses_for_few_of_many_weak_handles(void **state) {
    run_a_cycle_with_many_handles(state, HARROW_HANDLE_SHORT_WEAK);
    run_a_cycle_with_many_handles(state, HARROW_HANDLE_LONG_WEAK);
}

static void a_cycle_pauses_for_few_of_many_dependent_handles(void **state) {
    run_a_cycle_with_many_handles(state, HARROW_HANDLE_DEPENDENT);
}

static void a_cycle_pauses_for_few_of_many_strong_handles(void **state) {
    run_a_cycle_with_many_handles(state, HARROW_HANDLE_STRONG);
}

static void do_nothing(harrow_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

static void a_cycle_pauses_for_few_of_many_finalizable_objects(void **state) {
    enum { COUNT = 50000 };
    struct fixture *f = start(state, UNHURRIED);
    marker_take_over(f);
    harrow_type_spec spec = {
        .size = sizeof spec, .name = "wrapper", .bytes = sizeof(struct node), .finalizer = do_nothing};
    const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
    void **slots = harrow_elements(f->roots[0] = new_references(f, COUNT));
    for (size_t i = 0; i < COUNT; i++)
        harrow_store(f->thread, &slots[i], harrow_new(f->thread, type));
    make_old(f);
    harrow_store(f->thread, &slots[COUNT / 2], NULL);
    marker_start(f);
    marker_run_to(f, CYCLE_SWEEPING);
    assert_in_range(tally.marking_handles + tally.last.young_handles, 1, FEW);
    assert_int_equal(tally.collector->finalization.queued_count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(an_owner_in_a_local_grows_old),
        ON_BOTH_BACKENDS(a_pinned_owner_grows_old),
        ON_BOTH_BACKENDS(a_sentinel_in_gen1_costs_gen0_no_cards),
        ON_BOTH_BACKENDS(a_pinned_sentinel_costs_its_cards_only_a_few_times),
        ON_BOTH_BACKENDS(cards_in_gen0_are_not_expected_to_cost_anything),
        ON_BOTH_BACKENDS(long_held_pins_leave_young_pauses),
        ON_BOTH_BACKENDS(a_passing_pin_stays_young),
        ON_BOTH_BACKENDS(many_threads_that_allocate_little_cause_no_collection),
        ON_BOTH_BACKENDS(threads_that_come_and_go_are_charged_for_what_they_used),
        ON_BOTH_BACKENDS(a_cycle_pauses_for_few_of_many_weak_handles),
        ON_BOTH_BACKENDS(a_cycle_pauses_for_few_of_many_dependent_handles),
        ON_BOTH_BACKENDS(a_cycle_pauses_for_few_of_many_strong_handles),
        ON_BOTH_BACKENDS(a_cycle_pauses_for_few_of_many_finalizable_objects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
