/* What a program can learn about collections, and about the objects in the heap. */
#include "core/observe/identities.h"
#include "hosts/native/native.h"
#include "tests/support/watch.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char settings[] = "Verify=true Gen0Size=8MB";

enum { LIST_LENGTH = 1000, LIST_BYTES = LIST_LENGTH * NODE_BYTES };

/* ---- Collections ---- */

struct history {
    uint64_t count;
    bool has_gap;
    harrow_collection_info last;
};

static void remember(const harrow_collection_info *info, void *data) {
    struct history *history = data;
    history->has_gap |= info->index != ++history->count;
    history->last = *info;
}

static void the_callback_sees_each_collection_in_order_until_it_is_removed(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=128KB Concurrent=false");
    struct history history = {0};
    harrow_on_collection(f->heap, remember, &history);
    make_garbage(f, MEGABYTES(4));
    harrow_on_collection(f->heap, NULL, NULL);
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_true(history.count > 1);
    assert_false(history.has_gap);
    assert_int_equal(history.count, fixture_stats(f).collections[0] - 1);
    assert_string_equal(history.last.reason, "gen0_budget");
}

static uint64_t index_of_last(struct fixture *f, harrow_collection_kind kind) {
    harrow_collection_info info = {.size = sizeof info};
    return harrow_get_last_collection(f->heap, kind, &info) ? info.index : 0;
}

static void the_last_collection_of_each_kind_is_kept(void **state) {
    struct fixture *f = fixture_start(state, settings);
    assert_int_equal(index_of_last(f, HARROW_COLLECTION_ANY), 0);
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 1, HARROW_COLLECT_FORCED);
    assert_int_equal(index_of_last(f, HARROW_COLLECTION_ANY), 2);
    assert_int_equal(index_of_last(f, HARROW_COLLECTION_YOUNG), 2);
    assert_int_equal(index_of_last(f, HARROW_COLLECTION_BLOCKING_FULL), 1);
    assert_int_equal(index_of_last(f, HARROW_COLLECTION_BACKGROUND), 0);
    assert_int_equal(index_of_last(f, HARROW_COLLECTION_BACKGROUND + 1), 0);
}

static void a_collection_reports_what_it_found(void **state) {
    struct fixture *f = fixture_start(state, settings);
    make_garbage(f, LIST_BYTES);
    build_list(f, &f->roots[0], LIST_LENGTH);
    new_handle(f, HARROW_HANDLE_PINNED, f->roots[0]);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    harrow_collection_info info = {.size = sizeof info};
    assert_true(harrow_get_last_collection(f->heap, HARROW_COLLECTION_ANY, &info));
    assert_int_equal(info.generation, 2);
    assert_string_equal(info.reason, "induced");
    assert_false(info.background);
    assert_true(info.before_bytes >= 2 * (uint64_t)LIST_BYTES);
    assert_int_equal(info.after_bytes, LIST_BYTES);
    assert_int_equal(info.survived_bytes, LIST_BYTES);
    assert_int_equal(info.pinned_objects, 1);
    assert_int_equal(info.pause_ns[0], fixture_stats(f).pause_total_ns);
}

/* ---- Objects ---- */

struct census {
    const struct fixture *f;
    uint64_t nodes_in[3], value_sum, other_bytes;
};

static void count(const void *object, size_t bytes, void *data) {
    struct census *census = data;
    const struct node *node = object;
    if (node->object.type == census->f->node_type) {
        census->nodes_in[harrow_generation_of(census->f->thread, node)]++;
        census->value_sum += node->value;
    } else {
        census->other_bytes += bytes;
    }
}

static void a_walk_visits_each_object_of_every_space_once(void **state) {
    struct fixture *f = fixture_start(state, settings);
    for (int generation = 2; generation >= 0; generation--) {
        collect(f, 1, HARROW_COLLECT_FORCED);
        build_list(f, &f->roots[generation], LIST_LENGTH);
    }
    new_bytes(f, MEGABYTES(1));
    assert_non_null(harrow_new_pinned_array(f->thread, harrow_byte_array_type(f->heap), 64));
    struct census census = {.f = f};
    harrow_walk_heap(f->thread, count, &census);
    for (int generation = 0; generation <= 2; generation++)
        assert_int_equal(census.nodes_in[generation], LIST_LENGTH);
    assert_int_equal(census.value_sum, 3 * LIST_LENGTH * (LIST_LENGTH + 1) / 2);
    assert_int_equal(census.other_bytes, MEGABYTES(1) + 64 + 2 * (8 + sizeof(harrow_array)));
}

static void the_histogram_ranks_types_by_bytes(void **state) {
    struct fixture *f = fixture_start(state, settings);
    assert_int_equal(harrow_histogram(f->thread, NULL, 0), 0);
    build_list(f, &f->roots[0], LIST_LENGTH);
    f->roots[1] = new_references(f, 1);
    new_bytes(f, MEGABYTES(1));

    harrow_histogram_row rows[3] = {0};
    assert_int_equal(harrow_histogram(f->thread, rows, 2), 3);
    assert_ptr_equal(rows[0].type, harrow_byte_array_type(f->heap));
    assert_ptr_equal(rows[1].type, f->node_type);
    assert_null(rows[2].type);

    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_int_equal(harrow_histogram(f->thread, rows, 3), 2);
    assert_string_equal(harrow_type_name(rows[0].type), "node");
    assert_int_equal(rows[0].objects, LIST_LENGTH);
    assert_int_equal(rows[0].bytes, LIST_BYTES);
    assert_ptr_equal(rows[1].type, harrow_reference_array_type(f->heap));
}

static void *make_a_dead_node(void *argument) {
    const struct fixture *f = argument;
    harrow_thread *thread = harrow_attach(f->heap, HARROW_ATTACH_EXACT);
    harrow_new(thread, f->node_type);
    harrow_detach(thread);
    return NULL;
}

/* The callback is the first moment at which the program runs again. */
static void let_a_thread_make_garbage(const harrow_collection_info *info, void *f) {
    (void)info;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, make_a_dead_node, f), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static uint64_t nodes_in_snapshot(struct fixture *f) {
    FILE *file = tmpfile();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    assert_true(harrow_write_snapshot(f->thread, path));
    json_object *snapshot = json_object_from_file(path), *count;
    assert_int_equal(json_pointer_get(snapshot, "/snapshot/node_count", &count), 0);
    uint64_t node_count = json_object_get_uint64(count);
    json_object_put(snapshot);
    assert_int_equal(fclose(file), 0);
    return node_count;
}

static void inspection_shows_no_garbage_made_after_its_collection(void **state) {
    struct fixture *f = fixture_start(state, settings);
    build_list(f, &f->roots[0], LIST_LENGTH);
    uint64_t quiet_count = nodes_in_snapshot(f);
    harrow_on_collection(f->heap, let_a_thread_make_garbage, f);
    assert_int_equal(nodes_in_snapshot(f), quiet_count);
    json_object *types = inspector_histogram(&f->heap->inspector, NULL), *count;
    assert_int_equal(json_pointer_get(types, "/0/count", &count), 0);
    assert_int_equal(json_object_get_uint64(count), LIST_LENGTH);
    json_object_put(types);
}

/* ---- Out of memory ---- */

enum { LINK_BYTES = 8 << 10 };

struct glutton {
    struct fixture *f;
    const char *path;
    json_object *snapshot; /* as it was when the allocation failed */
};

static struct fixture *start_with_snapshot(void **state, char *path_pattern) {
    char own_settings[128];
    close(mkstemp(path_pattern));
    snprintf(own_settings, sizeof own_settings, "HeapHardLimit=64MB OutOfMemorySnapshot=%s", path_pattern);
    return fixture_start(state, own_settings);
}

static void *allocate_until_refused(void *argument) {
    struct glutton *glutton = argument;
    harrow_thread *thread = harrow_attach(glutton->f->heap, HARROW_ATTACH_EXACT);
    harrow_handle *list = harrow_handle_new(thread, HARROW_HANDLE_STRONG, NULL);
    const harrow_type *type = harrow_reference_array_type(glutton->f->heap);
    for (harrow_array *link; (link = harrow_new_array(thread, type, LINK_BYTES / sizeof(void *)));) {
        harrow_store(thread, harrow_elements(link), harrow_handle_get(list));
        harrow_handle_set(list, link);
    }
    harrow_detach(thread);
    glutton->snapshot = json_object_from_file(glutton->path);
    return NULL;
}

/* Any of them might end the program at once. */
static void no_thread_hears_of_the_shortage_before_the_snapshot_is_whole(void **state) {
    enum { THREAD_COUNT = 4 };
    char path[] = "/tmp/harrow-snapshot-XXXXXX";
    struct fixture *f = start_with_snapshot(state, path);
    struct glutton gluttons[THREAD_COUNT];
    pthread_t threads[THREAD_COUNT];
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        gluttons[i] = (struct glutton){f, .path = path};
        assert_int_equal(pthread_create(&threads[i], NULL, allocate_until_refused, &gluttons[i]), 0);
    }
    for (size_t i = 0; i < THREAD_COUNT; i++)
        fixture_join(f, threads[i]);
    unlink(path);
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        json_object *count;
        assert_int_equal(json_pointer_get(gluttons[i].snapshot, "/snapshot/node_count", &count), 0);
        assert_true(json_object_get_uint64(count) > MEGABYTES(32) / LINK_BYTES);
        json_object_put(gluttons[i].snapshot);
    }
    assert_int_equal(identities_bytes(f->heap->inspector.identities), 0);
}

static void *fail_while_cancelled(void *argument) {
    struct glutton *glutton = argument;
    harrow_thread *thread = harrow_attach(glutton->f->heap, HARROW_ATTACH_EXACT);
    pthread_cancel(pthread_self());
    harrow_new_array(thread, harrow_byte_array_type(glutton->f->heap), MEGABYTES(100));
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    harrow_detach(thread);
    glutton->snapshot = json_object_from_file(glutton->path);
    return NULL;
}

static void a_thread_is_not_cancelled_while_its_snapshot_is_written(void **state) {
    char path[] = "/tmp/harrow-snapshot-XXXXXX";
    struct glutton glutton = {start_with_snapshot(state, path), .path = path};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, fail_while_cancelled, &glutton), 0);
    fixture_join(glutton.f, thread);
    unlink(path);
    assert_non_null(glutton.snapshot);
    json_object_put(glutton.snapshot);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(the_callback_sees_each_collection_in_order_until_it_is_removed),
        ON_BOTH_BACKENDS(the_last_collection_of_each_kind_is_kept),
        ON_BOTH_BACKENDS(a_collection_reports_what_it_found),
        ON_BOTH_BACKENDS(a_walk_visits_each_object_of_every_space_once),
        ON_BOTH_BACKENDS(the_histogram_ranks_types_by_bytes),
        ON_BOTH_BACKENDS(inspection_shows_no_garbage_made_after_its_collection),
        ON_BOTH_BACKENDS(no_thread_hears_of_the_shortage_before_the_snapshot_is_whole),
        ON_WORKSTATION(a_thread_is_not_cancelled_while_its_snapshot_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
