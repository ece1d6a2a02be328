/* Slots laid out as Lua's are: the tag in a byte of its own, and an ephemeron's value before its key. */
#include "tests/support/random.h"
#include "tests/support/sim/stepping.h"

enum tag { EMPTY = 16, DEAD_KEY = 11, NUMBER = 3, STRING = 0x44, OBJECT = 0x45 };

static const uint8_t meanings[256] = {[STRING] = HARROW_TAG_NEVER_WEAK, [OBJECT] = HARROW_TAG_REFERENCE};
static const harrow_format format = {.size = sizeof format, .tag_bytes = {meanings, EMPTY, DEAD_KEY}};

/* Some lie across two cards, and some across two pages. */
struct entry {
    struct node *value;
    uint8_t value_tag, key_tag;
    struct node *key;
};

#define FROM_KEY(field) ((int)offsetof(struct entry, field) - (int)offsetof(struct entry, key))

static const harrow_slot ephemeron = {offsetof(struct entry, key), HARROW_EPHEMERON_POINTER_TO_POINTER,
                                      FROM_KEY(key_tag), FROM_KEY(value), FROM_KEY(value_tag)};

/* ---- A table under random changes, beside a model of it ---- */

enum { ENTRIES = 700 };
enum holder { LISTED, REPORTED_INSIDE, REPORTED_OUTSIDE, HOLDER_COUNT };
enum { TABLE, HELD_KEYS };

static struct entry outside[ENTRIES];
static enum holder holder;
static struct expected {
    enum tag key_tag, value_tag;
    uint64_t key, value; /* a number's bits, or a node's value */
} model[ENTRIES];

static struct entry *entries_of(void *table) {
    return holder == REPORTED_OUTSIDE ? outside : harrow_elements(table);
}

static void trace_table(harrow_tracer *tracer, void *table) {
    harrow_trace_each(tracer, entries_of(table), ENTRIES, sizeof(struct entry), &ephemeron);
}

static struct node **held_key(struct fixture *f, size_t index) {
    return (struct node **)harrow_elements(f->roots[HELD_KEYS]) + index;
}

/* A number has the bits of an object's address, or of an address inside it. */
static uint64_t fill(struct fixture *f, struct random *random, size_t index, bool is_key, enum tag tag) {
    uint64_t id = random_next(random);
    struct node *node = new_node(f, id);
    uint64_t word = (uintptr_t)node + (tag == NUMBER ? 8 * random_below(random, 2) : 0);
    struct entry *entry = &entries_of(f->roots[TABLE])[index];
    harrow_store_owned(f->thread, f->roots[TABLE], is_key ? &entry->key : &entry->value, word);
    *(is_key ? &entry->key_tag : &entry->value_tag) = (uint8_t)tag;
    if (is_key)
        harrow_store(f->thread, held_key(f, index), tag == OBJECT ? node : NULL);
    return tag == NUMBER ? word : id;
}

static void change(struct fixture *f, struct random *random) {
    static const enum tag tags[] = {NUMBER, STRING, OBJECT, OBJECT};
    size_t index = random_below(random, ENTRIES);
    struct expected *expected = &model[index];
    struct entry *entry = &entries_of(f->roots[TABLE])[index];
    if (random_one_in(random, 3)) {
        harrow_store(f->thread, held_key(f, index), NULL);
    } else if (entry->key_tag == OBJECT && random_one_in(random, 3)) {
        expected->key = (uintptr_t)entry->key; /* no barrier tells of this */
        expected->key_tag = entry->key_tag = NUMBER;
    } else {
        expected->key = fill(f, random, index, true, expected->key_tag = tags[random_below(random, 4)]);
        expected->value = fill(f, random, index, false, expected->value_tag = tags[random_below(random, 4)]);
    }
}

static void assert_holds(const struct node *word, uint8_t tag, enum tag expected_tag, uint64_t expected) {
    assert_int_equal(tag, expected_tag);
    assert_int_equal(tag == NUMBER || !tag ? (uintptr_t)word : word->value, expected);
}

/* Returns how many are cleared. */
static size_t check_table(struct fixture *f, bool has_collected_everything) {
    size_t cleared_count = 0;
    for (size_t i = 0; i < ENTRIES; i++) {
        const struct entry *entry = &entries_of(f->roots[TABLE])[i];
        if (model[i].key_tag == OBJECT && !*held_key(f, i) &&
            (has_collected_everything || entry->key_tag != OBJECT)) {
            assert_true(entry->key_tag == DEAD_KEY && entry->value_tag == EMPTY && !entry->key &&
                        !entry->value);
            cleared_count++;
            continue;
        }
        assert_holds(entry->key, entry->key_tag, model[i].key_tag, model[i].key);
        assert_holds(entry->value, entry->value_tag, model[i].value_tag, model[i].value);
    }
    return cleared_count;
}

static struct fixture *start_with_table(void **state) {
    struct fixture *f = fixture_start_with_format(state, "Verify=true Gen0Size=1MB", &format);
    harrow_type_spec spec = {.size = sizeof spec, .bytes = sizeof(struct entry), .flags = HARROW_TYPE_ARRAY};
    if (holder == LISTED)
        spec.slots = &ephemeron, spec.slot_count = 1;
    else
        spec.trace = trace_table;
    memset(model, 0, sizeof model);
    memset(outside, 0, sizeof outside);
    f->roots[TABLE] = harrow_new_array(f->thread, harrow_define_type(f->heap, &spec, NULL), ENTRIES);
    f->roots[HELD_KEYS] = new_references(f, ENTRIES);
    marker_take_over(f);
    return f;
}

static void a_table_keeps_and_clears_what_its_tags_say(void **state) {
    for (holder = LISTED; holder < HOLDER_COUNT; holder++) {
        struct fixture *f = start_with_table(state);
        struct random random = {holder};
        for (unsigned round = 0; round < 1500; round++) {
            for (size_t count = random_below(&random, round % 100 ? 8 : 600); count; count--)
                change(f, &random);
            if (random_one_in(&random, 12))
                collect(f, (int)random_below(&random, 2), HARROW_COLLECT_FORCED);
            else if (marker_state(f) != CYCLE_IDLE)
                marker_step(f);
            else if (random_one_in(&random, 6))
                collect(f, 2, HARROW_COLLECT_COMPACTING);
            else
                marker_start(f);
            check_table(f, false);
        }
        collect(f, 2, HARROW_COLLECT_COMPACTING);
        assert_in_range(check_table(f, true), 20, ENTRIES / 2);
        assert_in_range(fixture_stats(f).background_collections, 20, 1500);
    }
}

/* The cycle leaves each to its final pause, where the key no longer leads to the value. */
static void a_value_outlives_a_key_that_becomes_a_number_during_a_cycle(void **state) {
    holder = LISTED;
    for (size_t index = 0; index < 3 * 4096 / sizeof(struct entry) + 3; index++) {
        struct fixture *f = index ? *state : start_with_table(state);
        struct random random = {index};
        model[index] = (struct expected){OBJECT, OBJECT, fill(f, &random, index, true, OBJECT),
                                         fill(f, &random, index, false, OBJECT)};
        collect(f, 1, HARROW_COLLECT_FORCED);
        collect(f, 1, HARROW_COLLECT_FORCED);
        harrow_store(f->thread, held_key(f, index), NULL);
        marker_start(f);
        marker_run_to(f, CYCLE_FINISHING);
        struct entry *entry = &entries_of(f->roots[TABLE])[index];
        model[index].key = (uintptr_t)entry->key, model[index].key_tag = entry->key_tag = NUMBER;
        marker_run_to(f, CYCLE_IDLE);
        check_table(f, true);
        entry->key = NULL, model[index].key = 0; /* or it could lead the next cycle to this page */
    }
}

static void a_stale_address_under_another_tag_keeps_nothing_through_a_cycle(void **state) {
    for (holder = LISTED; holder < HOLDER_COUNT; holder++) {
        struct fixture *f = start_with_table(state);
        struct random random = {holder};
        fill(f, &random, 0, true, STRING), fill(f, &random, 0, false, OBJECT);
        collect(f, 1, HARROW_COLLECT_FORCED);
        collect(f, 1, HARROW_COLLECT_FORCED);
        struct entry *entry = entries_of(f->roots[TABLE]);
        harrow_handle *weak = harrow_handle_new(f->thread, HARROW_HANDLE_LONG_WEAK, entry->value);
        entry->value_tag = EMPTY;
        marker_start(f);
        marker_run_to(f, CYCLE_IDLE);
        assert_null(harrow_handle_get(weak));
    }
}

/* The cycle passes over the page between the barrier and the store of the tag. */
static void a_tag_may_be_stored_long_after_its_address(void **state) {
    holder = LISTED;
    struct fixture *f = start_with_table(state);
    harrow_handle *weak =
        harrow_handle_new(f->thread, HARROW_HANDLE_LONG_WEAK, f->roots[2] = new_node(f, 42));
    collect(f, 1, HARROW_COLLECT_FORCED);
    collect(f, 1, HARROW_COLLECT_FORCED);
    f->roots[2] = NULL;
    marker_start(f);
    struct entry *entry = entries_of(f->roots[TABLE]);
    harrow_store(f->thread, &entry->value, harrow_handle_get(weak));
    marker_run_to(f, CYCLE_FINISHING);
    entry->value_tag = OBJECT;
    marker_run_to(f, CYCLE_IDLE);
    assert_non_null(harrow_handle_get(weak));
}

static void a_copy_of_ephemerons_that_lie_apart_has_the_barrier_without_tags(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    harrow_slot slot = {ephemeron.offset, ephemeron.kind, .to_dependent = ephemeron.to_dependent};
    harrow_type_spec spec = {sizeof spec,    "table",        sizeof(struct entry), .flags = HARROW_TYPE_ARRAY,
                             .slots = &slot, .slot_count = 1};
    const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
    f->roots[0] = harrow_new_pinned_array(f->thread, type, 1);
    void *young = harrow_new_array(f->thread, type, 1);
    *(struct entry *)harrow_elements(young) =
        (struct entry){new_node(f, 7), .key = f->roots[1] = new_node(f, 8)};
    assert_true(harrow_copy(f->thread, f->roots[0], 0, young, 0, 1));
    collect(f, 0, HARROW_COLLECT_COMPACTING);
    const struct entry *entry = harrow_elements(f->roots[0]);
    assert_true(entry->key == f->roots[1] && entry->value->value == 7);
}

/* ---- Strong slots, and roots ---- */

struct value {
    struct node *node;
    uint8_t tag;
};

static harrow_slot value_slot(harrow_slot_kind kind) {
    return (harrow_slot){0, kind, .to_tag = offsetof(struct value, tag)};
}

static void a_copy_of_young_references_into_an_old_array_keeps_them(void **state) {
    enum { LENGTH = 300 };
    struct fixture *f = fixture_start_with_format(state, "Verify=true", &format);
    harrow_slot slot = value_slot(HARROW_SLOT_POINTER);
    harrow_type_spec spec = {sizeof spec,    "values",       sizeof(struct value), .flags = HARROW_TYPE_ARRAY,
                             .slots = &slot, .slot_count = 1};
    const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
    f->roots[0] = harrow_new_pinned_array(f->thread, type, LENGTH);
    f->roots[1] = harrow_new_array(f->thread, type, LENGTH);
    for (size_t i = 0; i < LENGTH; i++)
        ((struct value *)harrow_elements(f->roots[1]))[i] =
            (struct value){new_node(f, i), i % 2 ? OBJECT : NUMBER};
    assert_true(harrow_copy(f->thread, f->roots[0], 0, f->roots[1], 0, LENGTH));
    struct value before[LENGTH], *values = harrow_elements(f->roots[0]);
    memcpy(before, values, sizeof before);
    f->roots[1] = NULL;
    collect(f, 0, HARROW_COLLECT_COMPACTING);
    for (size_t i = 0; i < LENGTH; i++)
        assert_true(i % 2 ? values[i].node != before[i].node && values[i].node->value == i
                          : values[i].node == before[i].node);
}

enum { STRONG, LONG_WEAK, SHORT_WEAK, ROOT_KINDS };
enum { A_NUMBER, A_STRING, HELD, DROPPED, GUARDED, CASE_COUNT };
static struct value roots[ROOT_KINDS][CASE_COUNT];

static void report_roots(harrow_root_visitor *visitor, void *unused) {
    static const harrow_slot_kind kinds[] = {HARROW_SLOT_POINTER, HARROW_SLOT_WEAK_POINTER,
                                             HARROW_SLOT_SHORT_WEAK_POINTER};
    (void)unused;
    for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) { /* to report one twice does no harm */
        harrow_slot slot = value_slot(kinds[i / 2]);
        harrow_visit_each(visitor, roots[i / 2], CASE_COUNT, sizeof(struct value), &slot);
    }
}

static void collect_in_way(struct fixture *f, unsigned way) {
    if (way == 2) {
        marker_start(f);
        marker_run_to(f, CYCLE_IDLE);
    } else {
        collect(f, way ? 2 : 1, HARROW_COLLECT_COMPACTING);
    }
}

/* In a young collection, a blocking one of gen2, and a cycle. */
static void weak_roots_are_cleared_before_or_after_revival(void **state) {
    for (unsigned way = 0; way < 3; way++) {
        struct fixture *f = fixture_start_with_format(state, "Verify=true", &format);
        marker_take_over(f);
        memset(roots, 0, sizeof roots);
        assert_true(harrow_add_root_callback(f->thread, report_roots, NULL));
        f->roots[0] = new_references(f, ROOT_KINDS * CASE_COUNT);
        struct node **all = harrow_elements(f->roots[0]);
        for (size_t i = 0; i < ROOT_KINDS * CASE_COUNT; i++)
            all[i] = new_node(f, i), new_node(f, 0);
        for (unsigned i = 0; i < 2 * way; i++)
            collect(f, 1, HARROW_COLLECT_FORCED);
        all = harrow_elements(f->roots[0]);
        for (size_t i = 0; i < ROOT_KINDS * CASE_COUNT; i++) {
            size_t which = i % CASE_COUNT;
            roots[i / CASE_COUNT][which] =
                (struct value){all[i], which == A_NUMBER ? NUMBER : (which == A_STRING ? STRING : OBJECT)};
            assert_true(which != GUARDED || harrow_guard(f->thread, all[i]));
            harrow_store(f->thread, &all[i], which == HELD ? all[i] : NULL);
        }
        const struct node *number = roots[STRONG][A_NUMBER].node;
        collect_in_way(f, way);
        assert_ptr_equal(roots[STRONG][A_NUMBER].node, number);
        for (size_t i = 0; i < ROOT_KINDS * CASE_COUNT; i++) {
            size_t kind = i / CASE_COUNT, which = i % CASE_COUNT;
            struct value value = roots[kind][which];
            if ((kind != STRONG && which == DROPPED) || (kind == SHORT_WEAK && which == GUARDED))
                assert_true(!value.node && value.tag == (kind == SHORT_WEAK ? EMPTY : DEAD_KEY));
            else if (which != A_NUMBER)
                assert_int_equal(value.node->value, i);
        }
    }
}

static void weak_slots_are_cleared_before_or_after_revival(void **state) {
    for (unsigned way = 0; way < 3; way++) {
        struct fixture *f = fixture_start(state, "Verify=true");
        marker_take_over(f);
        harrow_slot slots[] = {{offsetof(struct node, left), .kind = HARROW_SLOT_SHORT_WEAK_POINTER},
                               {offsetof(struct node, right), .kind = HARROW_SLOT_WEAK_POINTER}};
        harrow_type_spec spec = {sizeof spec, "watcher", sizeof(struct node), .slots = slots,
                                 .slot_count = 2};
        const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
        for (size_t i = 0; i < 2; i++) {
            f->roots[2 + i] = new_node(f, 7 + i);
            struct node *watcher = f->roots[i] = harrow_new(f->thread, type);
            watcher->left = watcher->right = f->roots[2 + i];
            assert_true(harrow_guard(f->thread, f->roots[2 + i]));
        }
        for (unsigned i = 0; i < 2 * way; i++)
            collect(f, 1, HARROW_COLLECT_FORCED);
        f->roots[2] = NULL;
        collect_in_way(f, way);
        const struct node *of_dead = f->roots[0], *of_live = f->roots[1];
        assert_true(of_live->left == f->roots[3] && of_live->right == f->roots[3]);
        assert_true(!of_dead->left && of_dead->right->value == 7);
        assert_ptr_equal(harrow_take_dead(f->thread), of_dead->right);
        collect(f, 2, HARROW_COLLECT_FORCED);
        assert_null(((struct node *)f->roots[0])->right);
    }
}

/* ---- Bad descriptions ---- */

static void a_bad_slot_is_refused_with_its_reason(void **state) {
    static const struct {
        harrow_slot slot;
        const char *words;
    } cases[] = {{{0, HARROW_SLOT_POINTER, .to_tag = 24}, "tag that is out of bounds"},
                 {{0, HARROW_SLOT_POINTER, .to_tag = -1}, "tag that is out of bounds"},
                 {{8, HARROW_SLOT_POINTER, .to_tag = 7}, "inside its slot"},
                 {{0, HARROW_EPHEMERON_POINTER_TO_POINTER, .to_tag = 8}, "inside its slot"},
                 {{0, HARROW_SLOT_POINTER, .to_dependent = 8}, "no ephemeron"},
                 {{8, HARROW_EPHEMERON_POINTER_TO_POINTER, .to_dependent = -16}, "past the end"},
                 {{8, HARROW_EPHEMERON_POINTER_TO_POINTER, .to_dependent = -4}, "not 8-aligned"}};
    struct fixture *f = fixture_start_with_format(state, "", &format);
    harrow_type_spec spec = {sizeof spec, "table", 24, .flags = HARROW_TYPE_ARRAY, .slot_count = 1};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        spec.slots = &cases[i].slot;
        assert_null(harrow_define_type(f->heap, &spec, NULL));
        assert_says(harrow_last_error(NULL), cases[i].words);
    }
    spec.slots = &ephemeron;
    assert_null(harrow_define_type(fixture_start(state, "")->heap, &spec, NULL));
    assert_says(harrow_last_error(NULL), "no tag_bytes");
    harrow_format bad = {.size = sizeof bad, .tag_bytes = {meanings, OBJECT, DEAD_KEY}};
    assert_null(harrow_create_with_format(NULL, &bad, NULL));
    assert_says(harrow_last_error(NULL), "must mean no reference");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_table_keeps_and_clears_what_its_tags_say),
        ON_WORKSTATION(a_value_outlives_a_key_that_becomes_a_number_during_a_cycle),
        ON_WORKSTATION(a_stale_address_under_another_tag_keeps_nothing_through_a_cycle),
        ON_WORKSTATION(a_tag_may_be_stored_long_after_its_address),
        ON_WORKSTATION(a_copy_of_ephemerons_that_lie_apart_has_the_barrier_without_tags),
        ON_BOTH_BACKENDS(a_copy_of_young_references_into_an_old_array_keeps_them),
        ON_BOTH_BACKENDS(weak_roots_are_cleared_before_or_after_revival),
        ON_BOTH_BACKENDS(weak_slots_are_cleared_before_or_after_revival),
        ON_WORKSTATION(a_bad_slot_is_refused_with_its_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
