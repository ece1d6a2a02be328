/* What a snapshot says of an object beyond its edges: the names of its fields, and an id that stays. */
#include "core/observe/identities.h"
#include "hosts/native/native.h"
#include "instance/timer_thread.h"
#include "tests/support/sim/stepping.h"
#include "tests/support/watch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME = 1, ID = 2, BYTES = 3, EDGE_COUNT = 4, NODE_FIELDS = 7, WEAK_EDGE = 6, ELEMENT_EDGE = 1 };

static json_object *take_snapshot(struct fixture *f) {
    FILE *file = tmpfile();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    assert_true(harrow_write_snapshot(f->thread, path));
    json_object *snapshot = json_object_from_file(path);
    assert_non_null(snapshot);
    assert_int_equal(fclose(file), 0);
    return snapshot;
}

static size_t number_in(const json_object *snapshot, const char *list, size_t index) {
    return json_object_get_uint64(json_object_array_get_idx(json_object_object_get(snapshot, list), index));
}

static const char *string_at(const json_object *snapshot, size_t index) {
    return json_object_get_string(
        json_object_array_get_idx(json_object_object_get(snapshot, "strings"), index));
}

static size_t node_count(const json_object *snapshot) {
    return json_object_array_length(json_object_object_get(snapshot, "nodes")) / NODE_FIELDS;
}

static size_t node_field(const json_object *snapshot, size_t node, size_t field) {
    return number_in(snapshot, "nodes", node * NODE_FIELDS + field);
}

/* ---- Names ---- */

#define LIST(name, count, type, ...)                                                                         \
    .name = (const type[]){__VA_ARGS__}, .count = sizeof((const type[]){__VA_ARGS__}) / sizeof(type)
#define FIELDS(...) LIST(fields, field_count, harrow_field, __VA_ARGS__)
#define FIXED_FIELDS(...) LIST(fixed_fields, fixed_field_count, harrow_field, __VA_ARGS__)

static const harrow_type *define(struct fixture *f, harrow_type_spec spec, harrow_error *error) {
    spec.size = sizeof spec;
    return harrow_define_type(f->heap, &spec, error);
}

/* The labels of the edges of a type's objects, each with a space after it, and with ~ before a weak one. */
static void assert_edges(const json_object *snapshot, const char *type, const char *expected) {
    char labels[256] = "";
    FILE *out = fmemopen(labels, sizeof labels, "w");
    for (size_t node = 0, edge = 0; node < node_count(snapshot); node++) {
        size_t end = edge + node_field(snapshot, node, EDGE_COUNT);
        for (; edge < end && !strcmp(string_at(snapshot, node_field(snapshot, node, NAME)), type); edge++) {
            size_t kind = number_in(snapshot, "edges", 3 * edge);
            size_t label = number_in(snapshot, "edges", 3 * edge + 1);
            if (kind == ELEMENT_EDGE)
                fprintf(out, "%zu ", label);
            else
                fprintf(out, "%s%s ", kind == WEAK_EDGE ? "~" : "", string_at(snapshot, label));
        }
        edge = end;
    }
    assert_int_equal(fclose(out), 0);
    assert_string_equal(labels, expected);
}

/* Those of its words for which `words` has an x refer to the object in the first root. */
static void fill(struct fixture *f, void **root, void *object, const char *words) {
    *root = object;
    for (size_t i = 0; words[i]; i++)
        if (words[i] == 'x')
            harrow_store(f->thread, (void **)object + i, f->roots[0]);
}

static void trace_first_field(harrow_tracer *tracer, void *object) {
    harrow_trace_slots(tracer, (void **)object + 1, 1);
}

static void edges_have_the_names_of_their_fields(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    char reused[] = "first";
    const harrow_type *record =
        define(f,
               (harrow_type_spec){
                   .name = "record",
                   .bytes = 64,
                   LIST(reference_offsets, reference_count, size_t, 8, 16),
                   LIST(weak_offsets, weak_count, size_t, 24, 32),
                   LIST(slots, slot_count, harrow_slot, {40, .kind = HARROW_SLOT_VALUE},
                        {48, .kind = HARROW_EPHEMERON_POINTER_TO_POINTER}),
                   FIELDS({56, "value"}, {48, "key"}, {40, "a\"\\\n\xFF"}, {24, "parent"}, {8, reused})},
               NULL);
    reused[0] = 'w';
    const harrow_type *table =
        define(f,
               (harrow_type_spec){.name = "table",
                                  .bytes = 24,
                                  .flags = HARROW_TYPE_ARRAY,
                                  .fixed_bytes = 24,
                                  LIST(fixed_reference_offsets, fixed_reference_count, size_t, 16),
                                  LIST(weak_offsets, weak_count, size_t, 0),
                                  LIST(reference_offsets, reference_count, size_t, 8, 16),
                                  FIELDS({16, "\"next"}, {0, "key"}),
                                  FIXED_FIELDS({16, "meta"})},
               NULL);
    const harrow_type *traced = define(
        f, (harrow_type_spec){.name = "traced", .bytes = 16, .trace = trace_first_field, FIELDS({8, "told"})},
        NULL);
    const harrow_type *loose =
        define(f,
               (harrow_type_spec){
                   .name = "loose", .bytes = 24, .flags = HARROW_TYPE_CONSERVATIVE, FIELDS({16, "word"})},
               NULL);
    f->roots[0] = new_node(f, 0);
    fill(f, &f->roots[1], harrow_new(f->thread, record), ".xxxxxxx");
    fill(f, &f->roots[2], harrow_new_array(f->thread, table, 4), "..xx...x.x.x");
    fill(f, &f->roots[3], harrow_new(f->thread, traced), ".x");
    fill(f, &f->roots[4], harrow_new(f->thread, loose), ".xx");

    json_object *snapshot = take_snapshot(f);
    assert_edges(snapshot, "record", "first +16 ~parent ~(weak) a\"\\\n? ~key value ");
    assert_edges(snapshot, "table", "meta ~[0].key 1 ~[2].key [2].\"next ");
    assert_edges(snapshot, "traced", "told ");
    assert_edges(snapshot, "loose", "+8 word ");
    json_object_put(snapshot);
    assert_string_equal(native_field_name(&table->layout, 24 + 3 * 24), "key");
}

static void bad_names_are_refused(void **state) {
    struct fixture *f = fixture_start(state, "");
    const struct {
        harrow_type_spec spec;
        const char *message;
    } cases[] = {
        {{.bytes = 16, .field_count = 1}, ": fields is NULL"},
        {{.bytes = 16, FIELDS({8, NULL})}, ": fields is NULL"},
        {{.bytes = 16, FIELDS({16, "past"})}, ": fields is NULL"},
        {{.bytes = 16, FIELDS({8, "one"}, {8, "two"})}, "named twice"},
        {{.bytes = 16, FIXED_FIELDS({8, "fixed"})}, "for arrays"},
        {{.bytes = 8, .flags = HARROW_TYPE_ARRAY, FIXED_FIELDS({16, "past"})}, "fixed_fields is NULL"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        harrow_error error;
        assert_null(define(f, cases[i].spec, &error));
        assert_non_null(strstr(error.message, cases[i].message));
    }
}

/* ---- Ids ---- */

enum { LENGTH = 1 << 15, MOST_SERIALS = 16 * LENGTH };

/* Each object has a serial number, by which the test knows what id it had, and where it was. */
struct ledger {
    struct fixture *f;
    size_t serial_count, highest_id;
    size_t kept_count, moved_count, renewed_count; /* in the latest snapshot, of objects from earlier ones */
    const json_object *snapshot;
    size_t node;
    struct {
        size_t id;
        const void *address;
    } objects[MOST_SERIALS];
};

static struct ledger *open_ledger(struct fixture *f) {
    struct ledger *ledger = test_calloc(1, sizeof *ledger);
    ledger->f = f;
    timer_thread_stop(&f->heap->instance);
    return ledger;
}

static void add_list(struct ledger *ledger, void **root) {
    build_list(ledger->f, root, LENGTH);
    for (struct node *node = *root; node; node = node->left)
        node->value = ledger->serial_count++;
}

static void add_large_array(struct ledger *ledger, void **root) {
    *root = new_bytes(ledger->f, 300 << 10);
    ((struct node *)*root)->value = ledger->serial_count++;
}

static void drop_most(struct fixture *f, struct node *list) {
    for (struct node *node = list; node; node = node->left) {
        struct node *next = node;
        for (int i = 0; next && i < 4; i++)
            next = next->left;
        harrow_store(f->thread, &node->left, next);
    }
}

/* Nothing has moved since the snapshot, so a walk meets the objects in the order of its nodes. */
static void check_id(const void *object, size_t bytes, void *data) {
    struct ledger *ledger = data;
    size_t serial = ((const struct node *)object)->value, old_id = ledger->objects[serial].id;
    assert_int_equal(node_field(ledger->snapshot, ledger->node, BYTES), bytes);
    size_t id = node_field(ledger->snapshot, ledger->node++, ID);
    assert_true(id % 2 == 1 && (id == old_id || id > ledger->highest_id));
    ledger->kept_count += id == old_id;
    ledger->moved_count += id == old_id && object != ledger->objects[serial].address;
    ledger->renewed_count += old_id && id != old_id;
    ledger->objects[serial].id = id, ledger->objects[serial].address = object;
}

static void check_snapshot(struct ledger *ledger) {
    json_object *snapshot = take_snapshot(ledger->f);
    ledger->snapshot = snapshot;
    ledger->kept_count = ledger->moved_count = ledger->renewed_count = 0;
    for (ledger->node = 0; node_field(snapshot, ledger->node, BYTES) == 0;)
        ledger->node++;
    harrow_walk_heap(ledger->f->thread, check_id, ledger);
    assert_int_equal(ledger->node, node_count(snapshot));
    for (size_t node = 0; node < node_count(snapshot); node++)
        ledger->highest_id = larger(ledger->highest_id, node_field(snapshot, node, ID));
    json_object_put(snapshot);
}

/* Every object that was there before, of which there are `count`, has kept its id. */
static void expect_kept(struct ledger *ledger, size_t count) {
    check_snapshot(ledger);
    assert_int_equal(ledger->renewed_count, 0);
    assert_int_equal(ledger->kept_count, count);
}

static void follow_through_blocking_collections(struct fixture *f) {
    struct ledger *ledger = open_ledger(f);
    add_large_array(ledger, &f->roots[2]);
    add_large_array(ledger, &f->roots[3]);
    add_list(ledger, &f->roots[0]);
    new_handle(f, HARROW_HANDLE_PINNED, f->roots[0]);
    assert_null(f->heap->inspector.identities);
    expect_kept(ledger, 0);

    drop_most(f, f->roots[0]);
    collect(f, 1, HARROW_COLLECT_COMPACTING);
    add_list(ledger, &f->roots[1]);
    expect_kept(ledger, LENGTH / 4 + 2);
    assert_true(ledger->moved_count > LENGTH / 8);

    make_old(f);
    drop_most(f, f->roots[1]);
    f->roots[2] = NULL;
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    add_large_array(ledger, &f->roots[2]);
    const void *large_address = ledger->objects[1].address;
    expect_kept(ledger, LENGTH / 2 + 1);
    assert_true(ledger->moved_count > LENGTH / 8);
    assert_ptr_not_equal(ledger->objects[1].address, large_address);

    memset((void *)f->roots, 0, sizeof f->roots);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    expect_kept(ledger, LENGTH / 4);
    test_free(ledger);
}

static void ids_follow_objects_that_move(void **state) {
    follow_through_blocking_collections(fixture_start(state, "Verify=true Gen0Size=8MB"));
}

static void ids_need_no_header(void **state) {
    harrow_format format = {.size = sizeof format, .flags = HARROW_FORMAT_NO_HEADER};
    follow_through_blocking_collections(
        fixture_start_with_format(state, "Verify=true Gen0Size=8MB", &format));
}

/* New objects take the places of those that a cycle has freed, and must not take their ids. */
static void ids_follow_cycles_and_end_with_their_objects(void **state) {
    enum { LISTS = 6 }; /* enough that compaction pays */
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=8MB Gen2Size=1GB");
    struct ledger *ledger = open_ledger(f);
    marker_take_over(f);
    for (size_t i = 0; i < LISTS; i++)
        add_list(ledger, &f->roots[i]);
    add_large_array(ledger, &f->roots[LISTS]);
    promote_untraced(f->thread);
    expect_kept(ledger, 0);

    for (size_t i = 0; i < LISTS; i++)
        drop_most(f, f->roots[i]);
    f->roots[LISTS] = NULL;
    marker_start(f);
    marker_run_to(f, CYCLE_IDLE);
    size_t moved_count = 0;
    for (size_t i = 0; i < LISTS; i++)
        for (const struct node *node = f->roots[i]; node; node = node->left)
            moved_count += node != ledger->objects[node->value].address;
    assert_true(moved_count > 0);

    add_large_array(ledger, &f->roots[LISTS]);
    assert_ptr_equal(f->roots[LISTS], ledger->objects[LISTS * (size_t)LENGTH].address);
    begin_direct_allocation(f->thread);
    add_list(ledger, &f->roots[LISTS + 1]);
    expect_kept(ledger, LISTS * LENGTH / 4);

    memset((void *)f->roots, 0, sizeof f->roots);
    marker_start(f);
    marker_run_to(f, CYCLE_IDLE);
    assert_int_equal(identities_bytes(f->heap->inspector.identities), 0);
    test_free(ledger);
}

static void ids_give_way_to_a_heap_near_its_limit(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=32MB");
    struct ledger *ledger = open_ledger(f);
    for (size_t i = 0; i < 8; i++)
        add_list(ledger, &f->roots[i]);
    expect_kept(ledger, 0);
    expect_kept(ledger, 8 * (size_t)LENGTH);
    assert_in_range(identities_bytes(f->heap->inspector.identities), 8 * 8 * LENGTH,
                    9 * 8 * LENGTH + MEGABYTES(1) / 4);

    for (size_t i = 0; i < 12 * (size_t)LENGTH; i++) {
        struct node *node = new_node(f, 0), *first = f->roots[0];
        node->left = first->right;
        harrow_store(f->thread, &first->right, node);
    }
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_int_equal(identities_bytes(f->heap->inspector.identities), 0);
    harrow_store(f->thread, &((struct node *)f->roots[0])->right, NULL);
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    check_snapshot(ledger);
    assert_int_equal(ledger->renewed_count, 8 * LENGTH);
    test_free(ledger);
}

static size_t largest_array_bytes(struct fixture *f) {
    size_t bytes = MEGABYTES(32);
    while (!harrow_new_array(f->thread, harrow_byte_array_type(f->heap), bytes))
        bytes -= MEGABYTES(1);
    return bytes;
}

static void ids_are_charged_and_yet_leave_room_for_the_largest_object(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=32MB");
    build_list(f, &f->roots[0], 10 * (size_t)LENGTH);
    size_t bytes = largest_array_bytes(f);
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    size_t committed_bytes = fixture_stats(f).committed_bytes;
    assert_true(harrow_write_snapshot(f->thread, "/dev/null"));
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_true(identities_bytes(f->heap->inspector.identities) > GRANULE_BYTES);
    assert_int_equal(fixture_stats(f).committed_bytes,
                     committed_bytes + identities_bytes(f->heap->inspector.identities));
    new_bytes(f, bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_WORKSTATION(edges_have_the_names_of_their_fields),
        ON_WORKSTATION(bad_names_are_refused),
        ON_EVERY_MACHINE(ids_follow_objects_that_move),
        ON_BOTH_BACKENDS(ids_need_no_header),
        ON_BOTH_BACKENDS(ids_follow_cycles_and_end_with_their_objects),
        ON_WORKSTATION(ids_give_way_to_a_heap_near_its_limit),
        ON_WORKSTATION(ids_are_charged_and_yet_leave_room_for_the_largest_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
