/* Objects that never move and can still die young, and the callback at the end of a pause. */
#include "tests/support/random.h"
#include "tests/support/sim/stepping.h"
#include "tests/support/watch.h"

static const harrow_type *define_immovable(struct fixture *f, bool is_array) {
    static const size_t references[] = {offsetof(struct node, left), offsetof(struct node, right)};
    harrow_type_spec node = {sizeof node, "fixed", sizeof(struct node),
                             references,  2,       .flags = HARROW_TYPE_IMMOVABLE};
    harrow_type_spec bytes = {sizeof bytes, "text", 1, .flags = HARROW_TYPE_IMMOVABLE | HARROW_TYPE_ARRAY};
    return harrow_define_type(f->heap, is_array ? &bytes : &node, NULL);
}

static void they_die_in_gen0_and_their_room_is_used_again(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=1MB HeapCount=2");
    const harrow_type *type = define_immovable(f, false);
    harrow_handle *first = new_handle(f, HARROW_HANDLE_LONG_WEAK, harrow_new(f->thread, type));
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_null(harrow_handle_get(first));
    for (size_t i = 0; i < MEGABYTES(100) / NODE_BYTES; i++)
        f->roots[i / 1000 % FIXTURE_ROOT_COUNT] = harrow_new(f->thread, type);
    assert_int_equal(fixture_stats(f).collections[2], 0);
    assert_in_range(fixture_stats(f).peak_committed_bytes, 0, MEGABYTES(10));
}

/* Scattered survivors hold nearly every region that they were born in. */
static void the_gaps_between_old_ones_are_used_again(void **state) {
    enum { LIVE = 200000, KEPT_ONE_IN = 25 };
    struct fixture *f = fixture_start(state, "HeapCount=2");
    const harrow_type *type = define_immovable(f, false);
    struct random random = {1};
    f->roots[0] = new_references(f, LIVE);
    for (size_t i = 0; i < (size_t)2 * LIVE * KEPT_ONE_IN; i++) {
        void *object = harrow_new(f->thread, type);
        if (i % KEPT_ONE_IN == 0)
            harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + random_below(&random, LIVE),
                         object);
    }
    assert_in_range(fixture_stats(f).peak_committed_bytes, 0, MEGABYTES(150));

    /* Garbage cannot fill them, so it is born young again. */
    uint64_t old_count = fixture_stats(f).collections[2];
    for (size_t i = 0; i < MEGABYTES(1000) / KILOBYTES(1); i++)
        harrow_new_array(f->thread, harrow_byte_array_type(f->heap), KILOBYTES(1));
    assert_in_range(fixture_stats(f).collections[2] - old_count, 0, 8);
}

enum { KEPT = 3000 };

static struct node **kept(struct fixture *f) {
    return harrow_elements(f->roots[0]);
}

/* Each is reached only through a node that does move, and holds another. */
static void replace(struct fixture *f, const harrow_type *type, size_t index, struct node **addresses) {
    f->roots[1] = new_node(f, index);
    struct node *fixed = addresses[index] = harrow_new(f->thread, type);
    fixed->left = f->roots[1], fixed->value = index;
    f->roots[1] = fixed;
    struct node *outer = new_node(f, index);
    outer->left = f->roots[1];
    harrow_store(f->thread, &kept(f)[index], outer);
    f->roots[1] = NULL;
}

static void they_keep_their_addresses_in_every_kind_of_collection(void **state) {
    static struct node *addresses[KEPT];
    struct fixture *f = fixture_start(state, "Verify=true ConserveMemory=9");
    const harrow_type *type = define_immovable(f, false);
    struct random random = {1};
    size_t moved_count = 0;
    marker_take_over(f);
    f->roots[0] = new_references(f, KEPT);
    for (size_t i = 0; i < KEPT; i++)
        replace(f, type, i, addresses);
    for (unsigned round = 0; round < 90; round++) {
        if (round % 9 == 7)
            begin_direct_allocation(f->thread);
        for (size_t i = 0; i < KEPT / 10; i++) {
            replace(f, type, random_below(&random, KEPT), addresses);
            build_list(f, &f->roots[2], 30);
        }
        const struct node *before = kept(f)[0];
        if (round % 9 == 3)
            promote_untraced(f->thread);
        else if (round % 9 == 4)
            marker_start(f), marker_run_to(f, CYCLE_IDLE);
        else
            collect(f, (int)(round % 3), (unsigned[]){0, HARROW_COLLECT_COMPACTING}[round / 9 % 2]);
        moved_count += kept(f)[0] != before;
        for (size_t i = 0; i < KEPT; i++) {
            assert_ptr_equal(kept(f)[i]->left, addresses[i]);
            assert_true(addresses[i]->value == i && addresses[i]->left->value == i);
        }
    }
    assert_in_range(moved_count, 5, 90);
}

static void a_large_one_stays_when_large_objects_are_compacted(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    new_bytes(f, MEGABYTES(1));
    const void *address = f->roots[0] =
        harrow_new_array(f->thread, define_immovable(f, true), KILOBYTES(200));
    new_bytes(f, MEGABYTES(1));
    const void *movable = f->roots[1] = new_bytes(f, KILOBYTES(200));
    new_bytes(f, MEGABYTES(1));
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_true(f->roots[0] == address && f->roots[1] != movable);
}

/* ---- The end of a pause ---- */

static struct {
    uint64_t *into_object;
    uint64_t count;
} derived;

static void derive_again(void *f) {
    derived.into_object = &((struct node *)((struct fixture *)f)->roots[0])->value;
    derived.count++;
}

static void a_callback_sees_the_new_addresses_at_the_end_of_every_pause(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=256KB");
    marker_take_over(f);
    f->roots[0] = new_node(f, 42);
    derived.count = 0;
    harrow_on_pause_end(f->heap, derive_again, f);
    make_garbage(f, MEGABYTES(2));
    marker_start(f);
    marker_run_to(f, CYCLE_IDLE);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    assert_ptr_equal(derived.into_object, &((struct node *)f->roots[0])->value);
    uint64_t pause_count = fixture_stats(f).pauses;
    harrow_on_pause_end(f->heap, NULL, NULL);
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_int_equal(derived.count, pause_count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(they_die_in_gen0_and_their_room_is_used_again),
        ON_BOTH_BACKENDS(the_gaps_between_old_ones_are_used_again),
        ON_BOTH_BACKENDS(they_keep_their_addresses_in_every_kind_of_collection),
        ON_BOTH_BACKENDS(a_large_one_stays_when_large_objects_are_compacted),
        ON_BOTH_BACKENDS(a_callback_sees_the_new_addresses_at_the_end_of_every_pause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
