/* What objects own outside the heap: release functions, and the pressure that paces collections. */
#include "hosts/native/native.h"
#include "tests/support/random.h"
#include "tests/support/sim/stepping.h"
#include "tests/support/watch.h"

struct owner {
    harrow_array header; /* unused in a struct */
    uint8_t *resource;   /* counts its releases */
    size_t bytes;
};

enum { RESOURCES = 200000 };
static uint8_t resources[RESOURCES];
static size_t released_count; /* atomic */

static void release(void *resource) {
    ++*(uint8_t *)resource;
    add_ordered(&released_count, 1);
}

static const harrow_type *define_owner(struct fixture *f, unsigned flags, harrow_finalizer *finalizer) {
    bool is_array = flags & HARROW_TYPE_ARRAY;
    harrow_type_spec spec = {sizeof spec,
                             "owner",
                             is_array ? 1 : sizeof(struct owner),
                             .flags = flags,
                             .finalizer = finalizer,
                             .finalizer_data = f,
                             .fixed_bytes = is_array ? sizeof(struct owner) : 0,
                             .release = release,
                             .resource_offset = offsetof(struct owner, resource),
                             .resource_bytes_offset = offsetof(struct owner, bytes)};
    memset(resources, 0, sizeof resources);
    released_count = 0;
    return harrow_define_type(f->heap, &spec, NULL);
}

static struct owner *own_resource(struct owner *owner, size_t index) {
    assert_non_null(owner);
    owner->resource = &resources[index];
    return owner;
}

static void assert_each_released_once(size_t count) {
    assert_int_equal(load_ordered(&released_count), count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(resources[i], 1);
}

/* ---- Releasing ---- */

static void a_young_owner_is_released_and_freed_by_one_collection(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    const harrow_type *type = define_owner(f, 0, NULL);
    for (size_t i = 0; i < 1000; i++)
        own_resource(harrow_new(f->thread, type), i);
    harrow_new(f->thread, type); /* which owns nothing */
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_each_released_once(1000);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void revive(harrow_thread *thread, void *object, void *f) {
    (void)thread;
    ((struct fixture *)f)->roots[1] = object;
}

static void none_is_released_while_a_finalizer_or_a_guard_can_reach_it(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    own_resource(harrow_new(f->thread, define_owner(f, 0, revive)), 0);
    f->roots[0] = own_resource(harrow_new(f->thread, define_owner(f, 0, NULL)), 1);
    struct node *guarded = new_node(f, 0);
    guarded->left = f->roots[0], f->roots[0] = NULL;
    assert_true(harrow_guard(f->thread, guarded));
    harrow_handle *weak = new_handle(f, HARROW_HANDLE_LONG_WEAK, guarded->left);
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, HARROW_COLLECT_FORCED);
        harrow_wait_for_finalizers(f->thread);
    }
    assert_true(released_count == 0 && f->roots[1] && harrow_handle_get(weak) && harrow_take_dead(f->thread));
    f->roots[1] = NULL;
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_each_released_once(2);
    assert_null(harrow_handle_get(weak));
}

struct maker {
    struct fixture *f;
    const harrow_type *struct_type, *array_type;
    size_t first, count;
};

static void *make_owners(void *argument) {
    enum { KEPT = 2000 };
    const struct maker *maker = argument;
    harrow_thread *thread = harrow_attach(maker->f->heap, HARROW_ATTACH_EXACT);
    struct random random = {maker->first};
    void *kept = harrow_new_array(thread, harrow_reference_array_type(maker->f->heap), KEPT);
    harrow_frame frame;
    harrow_push_frame(thread, &frame, (void *)&kept, 1);
    for (size_t i = maker->first; i < maker->first + maker->count; i++) {
        size_t way = random_below(&random, 1000);
        struct owner *owner = way < 980 ? harrow_new(thread, maker->struct_type)
                              : way < 990
                                  ? harrow_new_pinned(thread, maker->struct_type)
                                  : harrow_new_array(thread, maker->array_type, way == 999 ? 90000 : 100);
        struct owner **slot = (struct owner **)harrow_elements(kept) + random_below(&random, KEPT);
        assert_true(!*slot || !*(*slot)->resource);
        own_resource(owner, i);
        if (random_one_in(&random, 8))
            harrow_store(thread, slot, owner);
    }
    harrow_pop_frame(thread, &frame);
    harrow_detach(thread);
    return NULL;
}

static void each_is_released_once_and_never_early(void **state) {
    static const char *const settings[] = {
        "Gen0Size=128KB Gen1Size=64KB Gen2Size=256KB LatencyMode=SustainedLowLatency",
        "Gen0MaxBudget=128KB Gen2Size=256KB StressDirectAllocation=true LatencyMode=SustainedLowLatency",
        "Gen0Size=128KB Gen2Size=256KB Concurrent=false ConserveMemory=9"};
    enum { THREADS = 3, EACH = 30000 };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct fixture *f = fixture_start(state, settings[i]);
        const harrow_type *struct_type = define_owner(f, 0, NULL),
                          *array_type = define_owner(f, HARROW_TYPE_ARRAY, NULL);
        struct maker makers[THREADS];
        thread_id threads[THREADS];
        for (size_t k = 0; k < THREADS; k++) {
            makers[k] = (struct maker){f, struct_type, array_type, k * EACH, EACH};
            assert_int_equal(thread_start(&threads[k], make_owners, &makers[k]), 0);
        }
        for (size_t k = 0; k < THREADS; k++)
            fixture_join(f, threads[k]);
        assert_in_range(fixture_stats(f).collections[2], 3, 1000);
        assert_in_range(released_count, THREADS * EACH / 2, THREADS * EACH);
        collect(f, 2, HARROW_COLLECT_FORCED);
        assert_each_released_once((size_t)THREADS * EACH);
    }
}

static void the_timer_releases_what_a_quiet_program_has_left(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=2MB"); /* for all owners to die in one collection */
    const harrow_type *type = define_owner(f, 0, NULL);
    for (size_t i = 0; i < 5000; i++)
        own_resource(harrow_new(f->thread, type), i);
    while (!fixture_stats(f).collections[0])
        make_garbage(f, KILOBYTES(64));
    harrow_new(f->thread, type); /* the thread takes some up, and runs one */
    harrow_blocking_begin(f->thread);
    sleep_ns(NS_PER_S);
    harrow_blocking_end(f->thread);
    assert_each_released_once(5000);
}

static void the_rest_are_released_with_the_heap(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=256KB");
    const harrow_type *type = define_owner(f, 0, NULL);
    marker_take_over(f);
    for (size_t i = 0; i < 20000; i++)
        f->roots[i / 999 % FIXTURE_ROOT_COUNT] = own_resource(harrow_new(f->thread, type), i);
    marker_start(f);
    fixture_start(state, "");
    assert_each_released_once(20000);
}

static void their_handles_do_not_fill_a_limit(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=16MB");
    const harrow_type *type = define_owner(f, 0, NULL);
    for (size_t i = 0; i < 10 * (size_t)RESOURCES; i++)
        own_resource(harrow_new(f->thread, type), i % RESOURCES);
    assert_non_null(harrow_new_array(f->thread, harrow_byte_array_type(f->heap), MEGABYTES(10)));
}

static void a_bad_resource_is_refused(void **state) {
    static const struct {
        harrow_type_spec spec;
        const char *words;
    } cases[] = {{{.bytes = 24, .release = release}, "resource_offset must"},
                 {{.bytes = 24, .release = release, .resource_offset = 24}, "resource_offset must"},
                 {{.bytes = 8, .flags = HARROW_TYPE_ARRAY, .release = release, .resource_offset = 16},
                  "resource_offset must"},
                 {{.bytes = 24, .release = release, .resource_offset = 8, .resource_bytes_offset = 8},
                  "resource_bytes_offset must"},
                 {{.bytes = 24, .resource_offset = 8}, "release is NULL"}};
    struct fixture *f = fixture_start(state, "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        harrow_type_spec spec = cases[i].spec;
        spec.size = sizeof spec;
        assert_null(harrow_define_type(f->heap, &spec, NULL));
        assert_says(harrow_last_error(NULL), cases[i].words);
    }
}

/* ---- Pressure ---- */

enum { OWNED_BYTES = 64 << 10 };

/* Returns the most that was ever unreleased. Each lives while `kept_count` more are made. */
static size_t churn_owners(struct fixture *f, const harrow_type *type, size_t count, size_t kept_count) {
    size_t most_bytes = 0;
    f->roots[0] = new_references(f, kept_count);
    for (size_t i = 0; i < count; i++) {
        assert_true(harrow_add_memory_pressure(f->thread, OWNED_BYTES));
        struct owner *owner = own_resource(harrow_new(f->thread, type), i);
        owner->bytes = OWNED_BYTES;
        count_work(WORK_NEW_BYTE, 4 * OWNED_BYTES); /* the time to get it and fill it */
        harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + i % kept_count, owner);
        most_bytes = larger(most_bytes, (i + 1 - load_relaxed(&released_count)) * OWNED_BYTES);
    }
    return most_bytes;
}

static void outside_memory_that_dies_young_needs_no_collection_of_gen2(void **state) {
    struct fixture *f = fixture_start(state, "");
    assert_in_range(churn_owners(f, define_owner(f, 0, NULL), 30000, 1), 0, MEGABYTES(24));
    assert_int_equal(fixture_stats(f).collections[2], 0);
    f->roots[0] = NULL;
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_int_equal(fixture_stats(f).pressure_bytes, 0);
}

static void outside_memory_that_dies_old_is_collected_with_gen2(void **state) {
    struct fixture *f = fixture_start(state, "");
    build_list(f, &f->roots[1], MEGABYTES(30) / NODE_BYTES);
    size_t kept_bytes = MEGABYTES(200);
    assert_in_range(churn_owners(f, define_owner(f, 0, NULL), 60000, kept_bytes / OWNED_BYTES), kept_bytes,
                    2 * kept_bytes);
    assert_in_range(fixture_stats(f).collections[2], 10, 100);
}

static void release_slowly(harrow_thread *thread, void *object, void *unused) {
    (void)unused;
    struct owner owner = *(struct owner *)object;
    sleep_ns(20 * NS_PER_US);
    harrow_remove_memory_pressure(thread->heap, owner.bytes);
    add_relaxed(&released_count, 1);
}

static void outside_memory_holds_its_thread_to_the_pace_of_the_finalizers(void **state) {
    struct fixture *f = fixture_start(state, "");
    harrow_type_spec spec = {sizeof spec, "owner", sizeof(struct owner), .finalizer = release_slowly};
    const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
    released_count = 0;
    assert_in_range(churn_owners(f, type, 30000, 1), 0, MEGABYTES(56));
}

/* ---- Slots in that memory ---- */

enum { TABLE_SLOTS = 1 << 20 };
static void *table_slots[TABLE_SLOTS];
static harrow_slot_kind table_kind;
static size_t trace_count; /* atomic */

static void trace_table(harrow_tracer *tracer, void *table) {
    (void)table;
    add_relaxed(&trace_count, 1);
    harrow_trace_as(tracer, (void *)table_slots, TABLE_SLOTS, table_kind);
}

static struct fixture *start_with_table(void **state, unsigned flags) {
    struct fixture *f = fixture_start(state, "PauseGoal=1ms");
    harrow_type_spec spec = {sizeof spec, "table", sizeof(struct node), .flags = flags, .trace = trace_table};
    memset((void *)table_slots, 0, sizeof table_slots);
    f->roots[0] = harrow_new(f->thread, harrow_define_type(f->heap, &spec, NULL));
    trace_count = 0;
    return f;
}

/* Each pause scans it all, and misses the goal. A smaller gen0 would only add pauses. */
static void a_large_table_that_is_always_written_does_not_shrink_gen0(void **state) {
    static const harrow_slot_kind kinds[] = {HARROW_SLOT_POINTER, HARROW_SLOT_WEAK_POINTER};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        table_kind = kinds[kind];
        struct fixture *f = start_with_table(state, 0);
        for (size_t i = 0; i < MEGABYTES(100) / NODE_BYTES; i++) {
            struct node *node = new_node(f, i);
            if (i % 1000 == 0)
                harrow_store_owned(f->thread, f->roots[0], (void *)&table_slots[i / 1000], (uintptr_t)node);
        }
        assert_in_range(fixture_stats(f).collections[0], 1, 40);
    }
}

static void a_large_table_that_cannot_move_still_grows_old(void **state) {
    table_kind = HARROW_SLOT_POINTER;
    struct fixture *f = start_with_table(state, HARROW_TYPE_IMMOVABLE);
    for (unsigned i = 0; i < 20; i++)
        collect(f, 0, HARROW_COLLECT_FORCED);
    assert_in_range(trace_count, 1, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_young_owner_is_released_and_freed_by_one_collection),
        ON_BOTH_BACKENDS(none_is_released_while_a_finalizer_or_a_guard_can_reach_it),
        ON_BOTH_BACKENDS(each_is_released_once_and_never_early),
        ON_WORKSTATION(the_timer_releases_what_a_quiet_program_has_left),
        ON_BOTH_BACKENDS(the_rest_are_released_with_the_heap),
        ON_WORKSTATION(their_handles_do_not_fill_a_limit),
        ON_WORKSTATION(a_bad_resource_is_refused),
        ON_BOTH_BACKENDS(outside_memory_that_dies_young_needs_no_collection_of_gen2),
        ON_BOTH_BACKENDS(outside_memory_that_dies_old_is_collected_with_gen2),
        ON_BOTH_BACKENDS(outside_memory_holds_its_thread_to_the_pace_of_the_finalizers),
        ON_BOTH_BACKENDS(a_large_table_that_is_always_written_does_not_shrink_gen0),
        ON_WORKSTATION(a_large_table_that_cannot_move_still_grows_old),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
