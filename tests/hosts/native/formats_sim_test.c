/* What a runtime can say of its own values and objects. `harrow stress` mixes it all at random; these are the
 * promises that it cannot check, and the mistakes that must be named. */
#include "hosts/native/native.h"
#include "tests/support/child.h"
#include "tests/support/sim/stepping.h"

#include <stdlib.h>

#define SPEC(...) (&(harrow_type_spec){sizeof(harrow_type_spec), .name = "sample", __VA_ARGS__})
#define OFFSETS(...) ((const size_t[]){__VA_ARGS__})
#define SLOTS(...) ((const harrow_slot[]){__VA_ARGS__})

struct pair {
    harrow_object object;
    void *first, *second;
};

static const harrow_type *define(struct fixture *f, const harrow_type_spec *spec) {
    const harrow_type *type = harrow_define_type(f->heap, spec, NULL);
    assert_non_null(type);
    return type;
}

static const harrow_type *ephemeron_type(struct fixture *f) {
    return define(f, SPEC(.bytes = sizeof(struct pair), .ephemeron_offsets = OFFSETS(8), .ephemeron_count = 1,
                          .cleared_value = 1));
}

/* In root 0, with a key in root 1 and a value that refers to both. */
static void make_ephemeron(struct fixture *f) {
    f->roots[0] = harrow_new(f->thread, ephemeron_type(f));
    f->roots[1] = new_node(f, 1);
    struct node *value = new_node(f, 2);
    struct pair *pair = f->roots[0];
    value->left = f->roots[1], value->right = f->roots[0];
    harrow_store(f->thread, &pair->first, f->roots[1]);
    harrow_store(f->thread, &pair->second, value);
}

static void assert_ephemeron(struct fixture *f, bool is_intact) {
    const struct pair *pair = f->roots[0];
    assert_ptr_equal(pair->first, is_intact ? f->roots[1] : (void *)1);
    assert_true(is_intact ? ((struct node *)pair->second)->left == f->roots[1] : pair->second == (void *)1);
}

static void run_cycle(struct fixture *f) {
    marker_start(f);
    marker_run_to(f, CYCLE_IDLE);
}

static void an_ephemeron_lasts_as_long_as_its_key(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true LatencyMode=SustainedLowLatency");
    marker_take_over(f);
    for (int age = 0; age <= 3; age++) {
        make_ephemeron(f);
        for (int i = 0; i < age; i++)
            collect(f, i, 0);
        if (age == 3)
            run_cycle(f);
        assert_ephemeron(f, true);
        f->roots[1] = NULL;
        if (age == 3)
            run_cycle(f);
        else
            collect(f, age, 0);
        assert_ephemeron(f, false);
    }
}

static void a_weak_table_whose_values_refer_to_it_is_freed(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    make_ephemeron(f);
    f->roots[0] = NULL;
    collect(f, 2, 0);
    assert_int_equal(fixture_object_bytes(f), NODE_BYTES);
}

/* Each key is the value of the entry after it. */
static void a_chain_of_ephemerons_is_followed_to_its_end(void **state) {
    enum { LENGTH = 20000 };
    struct fixture *f = fixture_start(state, "");
    f->roots[0] = harrow_new_array(f->thread,
                                   define(f, SPEC(.bytes = 16, .flags = HARROW_TYPE_ARRAY,
                                                  .ephemeron_offsets = OFFSETS(0), .ephemeron_count = 1)),
                                   LENGTH);
    f->roots[1] = new_node(f, LENGTH);
    for (size_t i = 0; i < LENGTH; i++) {
        struct node *key = new_node(f, i);
        harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + 2 * i, key);
        harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + 2 * i + 1, f->roots[1]);
        f->roots[1] = key;
    }
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, 0);
        assert_int_equal(((struct node **)harrow_elements(f->roots[0]))[1]->value, LENGTH);
    }
}

/* The last value of a chain is an ephemeron whose key only its own strong slot keeps alive. */
static void an_ephemeron_at_the_end_of_a_chain_keeps_its_value(void **state) {
    struct entry {
        harrow_object object;
        struct node *key, *value, *strong;
    };
    struct fixture *f = fixture_start(state, "Verify=true");
    const harrow_type *type =
        define(f, SPEC(.bytes = sizeof(struct entry), .ephemeron_offsets = OFFSETS(8), .ephemeron_count = 1,
                       .reference_offsets = OFFSETS(24), .reference_count = 1));
    struct entry *last = f->roots[1] = harrow_new(f->thread, type);
    last->strong = new_node(f, 0);
    last->key = last->strong->left = new_node(f, 1);
    last->value = new_node(f, 7);
    harrow_handle *watch = harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, last->value);
    enum { LENGTH = 8 };
    f->roots[0] = harrow_new_array(f->thread, harrow_reference_array_type(f->heap), LENGTH);
    for (size_t i = 0; i < LENGTH; i++) {
        struct entry *link = ((struct entry **)harrow_elements(f->roots[0]))[i * 3 % LENGTH] =
            harrow_new(f->thread, type);
        link->value = f->roots[1];
        f->roots[1] = link->key = new_node(f, i);
    }
    collect(f, 0, 0);
    last = (struct entry *)(*(struct entry **)harrow_elements(f->roots[0]))->value;
    assert_int_equal(last->value->value, 7);
    assert_ptr_equal(harrow_handle_get(watch), last->value);
}

static void a_conservative_object_holds_its_targets_in_place_while_it_lives(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    struct pair *holder = f->roots[0] = harrow_new(
        f->thread, define(f, SPEC(.bytes = sizeof(struct pair), .flags = HARROW_TYPE_CONSERVATIVE)));
    make_garbage(f, 10000);
    struct node *node = new_node(f, 7);
    holder->second = &node->value;
    for (int generation = 0; generation <= 2; generation++)
        collect(f, generation, HARROW_COLLECT_COMPACTING);
    assert_int_equal(node->value, 7);
    f->roots[0] = NULL;
    collect(f, 2, 0);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static struct fixture *traced_fixture;
static unsigned calls_beside_program;

static void report_first(harrow_tracer *tracer, void *object) {
    calls_beside_program += !harrow_inline_state_of(traced_fixture->thread)->stop_requested;
    harrow_trace_slots(tracer, &((struct pair *)object)->first, 1);
}

static void a_callback_runs_beside_the_program_only_if_it_may(void **state) {
    for (unsigned flags = 0; flags <= HARROW_TYPE_CONCURRENT_TRACE; flags += HARROW_TYPE_CONCURRENT_TRACE) {
        struct fixture *f = traced_fixture =
            fixture_start(state, "Verify=true LatencyMode=SustainedLowLatency");
        marker_take_over(f);
        f->roots[0] = harrow_new(
            f->thread, define(f, SPEC(.bytes = sizeof(struct pair), .flags = flags, .trace = report_first)));
        build_list(f, &f->roots[1], 1000);
        harrow_store(f->thread, &((struct pair *)f->roots[0])->first, f->roots[1]);
        f->roots[1] = NULL;
        collect(f, 1, 0), collect(f, 1, 0);
        calls_beside_program = 0;
        run_cycle(f);
        assert_int_equal(calls_beside_program > 0, flags != 0);
        assert_true(list_is_intact(((struct pair *)f->roots[0])->first, 1000));
    }
}

static void a_guarded_object_is_queued_once_with_all_that_it_refers_to(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    build_list(f, &f->roots[0], 10);
    assert_true(harrow_guard(f->thread, f->roots[0]));
    collect(f, 0, 0);
    assert_null(harrow_take_dead(f->thread));
    f->roots[0] = NULL;
    collect(f, 1, 0), collect(f, 2, HARROW_COLLECT_COMPACTING);
    assert_true(list_is_intact(harrow_take_dead(f->thread), 10));
    collect(f, 2, 0);
    assert_null(harrow_take_dead(f->thread));
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void a_type_is_freed_with_its_owner_once_it_has_no_objects(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    const harrow_type *type =
        harrow_define_owned_type(f->thread, SPEC(.bytes = 16, .class_data = f), new_node(f, 5), NULL);
    f->roots[0] = harrow_new_pinned(f->thread, type);
    for (int generation = 0; generation <= 2; generation++)
        collect(f, generation, HARROW_COLLECT_COMPACTING);
    assert_int_equal(((struct node *)harrow_type_owner(type))->value, 5);
    assert_ptr_equal(harrow_class_of(f->roots[0]), f);
    f->roots[0] = NULL;
    collect(f, 2, 0);
    assert_null(f->heap->owned_types);
}

/* ---- Formats ---- */

static void add_bytes(const void *object, size_t bytes, void *total) {
    (void)object;
    *(size_t *)total += bytes;
}

static void tags_survive_moves_and_numbers_are_left_alone(void **state) {
    (void)state;
    harrow_format format = {sizeof format, HARROW_FORMAT_NO_HEADER,
                            .values = {~UINT64_C(7), .tag_bits = 3, .reference_tags = 1 << 3}};
    harrow_heap *heap = harrow_create_with_format(NULL, &format, NULL);
    harrow_thread *thread = harrow_attach(heap, HARROW_ATTACH_EXACT);
    const harrow_type *pair_type = harrow_define_type(
        heap,
        SPEC(.bytes = sizeof(struct pair),
             .slots = SLOTS({8, .kind = HARROW_SLOT_VALUE}, {16, .kind = HARROW_SLOT_VALUE}),
             .slot_count = 2),
        NULL);
    char *box = harrow_new(thread, harrow_define_type(heap, SPEC(.bytes = 16), NULL));
    struct pair *pair = harrow_new(thread, pair_type);
    pair->first = box + 3, pair->second = box;
    char *roots[] = {(char *)pair + 3, box + 1};
    harrow_handle *tagged = harrow_handle_new_value(thread, HARROW_HANDLE_SHORT_WEAK, (uintptr_t)box + 3),
                  *number = harrow_handle_new_value(thread, HARROW_HANDLE_STRONG, (uintptr_t)box);
    assert_true(harrow_add_value_roots(thread, (void *)roots, 2));
    for (int generation = 0; generation <= 2; generation++)
        harrow_collect(thread, generation, HARROW_COLLECT_COMPACTING);

    pair = (struct pair *)(roots[0] - 3);
    assert_true(pair->first != box + 3 && pair->first == harrow_handle_get(tagged) &&
                (uintptr_t)pair->first % 8 == 3);
    assert_true(pair->second == box && roots[1] == box + 1 && harrow_handle_get(number) == box);
    size_t total_bytes = 0;
    harrow_walk_heap(thread, add_bytes, &total_bytes);
    assert_int_equal(total_bytes, 24 + 16);
    harrow_destroy(heap);
}

/* ---- Mistakes ---- */

static void a_bad_spec_or_format_is_refused_with_its_field(void **state) {
    struct fixture *f = fixture_start(state, "");
    harrow_error error;
    const struct {
        const harrow_type_spec *spec;
        const char *field;
    } specs[] = {
        {SPEC(.bytes = 16, .fixed_bytes = 24), "fixed_bytes"},
        {SPEC(.bytes = 8, .flags = HARROW_TYPE_ARRAY, .fixed_bytes = 24,
              .fixed_reference_offsets = OFFSETS(8), .fixed_reference_count = 1),
         "fixed_reference_offsets"},
        {SPEC(.bytes = 16, .weak_count = 1), "weak_offsets"},
        {SPEC(.bytes = 16, .slots = SLOTS({8, .kind = (harrow_slot_kind)(HARROW_SLOT_SHORT_WEAK_VALUE + 1)}),
              .slot_count = 1),
         "slots has a kind"},
        {SPEC(.bytes = 16, .slots = SLOTS({8, .kind = HARROW_EPHEMERON_VALUE_TO_VALUE}), .slot_count = 1),
         "past the end"},
        {SPEC(.bytes = 16, .slots = SLOTS({8, .kind = HARROW_SLOT_VALUE}), .slot_count = 1,
              .reference_offsets = OFFSETS(8), .reference_count = 1),
         "twice"},
        {SPEC(.bytes = 16, .fixed_slots = SLOTS({8, .kind = HARROW_SLOT_VALUE}), .fixed_slot_count = 1),
         "fixed_slots"},
        {SPEC(.bytes = 16, .ephemeron_offsets = OFFSETS(8), .ephemeron_count = 1), "ephemeron_offsets"},
        {SPEC(.bytes = 24, .ephemeron_offsets = OFFSETS(8), .ephemeron_count = 1, .weak_offsets = OFFSETS(16),
              .weak_count = 1),
         "twice"},
        {SPEC(.bytes = 16, .flags = HARROW_TYPE_CONCURRENT_TRACE), "trace"},
        {SPEC(.bytes = 16, .flags = HARROW_TYPE_CONSERVATIVE, .trace = report_first), "conservative"}};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        assert_null(harrow_define_type(f->heap, specs[i].spec, &error));
        assert_says(error.message, specs[i].field);
    }
    const struct {
        harrow_tagging values;
        const char *field;
    } formats[] = {{{.address_mask = UINT64_MAX}, "address_mask"},
                   {{.address_mask = 0xFFF8}, "too narrow"},
                   {{.address_mask = ~UINT64_C(7), .prefix = 1}, "prefix"},
                   {{.address_mask = ~UINT64_C(7), .tag_bits = 4}, "tag_bits"},
                   {{.address_mask = ~UINT64_C(7), .tag_bits = 1, .reference_tags = 4}, "reference_tags"}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        harrow_format format = {sizeof format, .values = formats[i].values};
        assert_null(harrow_create_with_format(NULL, &format, &error));
        assert_says(error.message, formats[i].field);
    }
}

static void store_with_offset(void **state, size_t offset) {
    struct fixture *f = fixture_start(state, "Verify=true");
    f->roots[1] = new_node(f, 1);
    struct node *holder = f->roots[0] = new_node(f, 0);
    harrow_store(f->thread, &holder->left, (char *)f->roots[1] + offset);
    collect(f, 0, 0);
}

static void store_interior_pointer(void **state) {
    store_with_offset(state, 16);
}

static void store_tagged_pointer(void **state) {
    store_with_offset(state, 1);
}

static void *new_tagged_node(void **state) {
    harrow_format format = {sizeof format, .values = {~(uint64_t)7, .tag_bits = 3, .reference_tags = 0xAA}};
    return (char *)new_node(fixture_start_with_format(state, "Verify=true", &format), 0) + 1;
}

static void keep_value_in_pointer_root(void **state) {
    void *value = new_tagged_node(state);
    struct fixture *f = *state;
    f->roots[0] = value;
    collect(f, 0, HARROW_COLLECT_FORCED);
}

static void keep_value_in_pointer_handle(void **state) {
    void *value = new_tagged_node(state);
    harrow_handle_new(((struct fixture *)*state)->thread, HARROW_HANDLE_STRONG, value);
}

static void report_by_turns(harrow_tracer *tracer, void *object) {
    static unsigned turn;
    harrow_trace_slots(tracer, &((struct pair *)object)->first + turn++ % 2, 1);
}

static void report_twice(harrow_tracer *tracer, void *object) {
    harrow_trace_slots(tracer, &((struct pair *)object)->first, 2);
    harrow_trace_slots(tracer, &((struct pair *)object)->second, 1);
}

static harrow_trace_callback *bad_callback;

static void use_bad_callback(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    f->roots[0] = harrow_new(f->thread, define(f, SPEC(.bytes = sizeof(struct pair), .trace = bad_callback)));
    collect(f, 0, 0);
}

static void verify_names_mistakes(void **state) {
    assert_says(run_in_child(store_interior_pointer, state).errors, "an interior pointer");
    struct child_outcome warned = run_in_child(store_tagged_pointer, state);
    assert_says(warned.errors, "looks like a tagged reference");
    assert_int_equal(warned.status, 0);
    assert_says(run_in_child(keep_value_in_pointer_root, state).errors, "a root for pointers holds");
    assert_says(run_in_child(keep_value_in_pointer_handle, state).errors, "a handle for pointers holds");
    bad_callback = report_by_turns;
    assert_says(run_in_child(use_bad_callback, state).errors,
                "type sample reports different slots when it is asked twice");
    bad_callback = report_twice;
    assert_says(run_in_child(use_bad_callback, state).errors, "reports a slot twice");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(an_ephemeron_lasts_as_long_as_its_key),
        ON_BOTH_BACKENDS(a_weak_table_whose_values_refer_to_it_is_freed),
        ON_BOTH_BACKENDS(a_chain_of_ephemerons_is_followed_to_its_end),
        ON_BOTH_BACKENDS(an_ephemeron_at_the_end_of_a_chain_keeps_its_value),
        ON_BOTH_BACKENDS(a_conservative_object_holds_its_targets_in_place_while_it_lives),
        ON_BOTH_BACKENDS(a_callback_runs_beside_the_program_only_if_it_may),
        ON_BOTH_BACKENDS(a_guarded_object_is_queued_once_with_all_that_it_refers_to),
        ON_BOTH_BACKENDS(a_type_is_freed_with_its_owner_once_it_has_no_objects),
        cmocka_unit_test(tags_survive_moves_and_numbers_are_left_alone),
        ON_WORKSTATION(a_bad_spec_or_format_is_refused_with_its_field),
        ON_WORKSTATION(verify_names_mistakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
