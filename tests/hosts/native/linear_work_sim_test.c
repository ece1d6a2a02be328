/* Shapes that a collection must deal with in linear time. The tests count the work that would be repeated. */
#include "core/collect/state.h"
#include "core/heap/lookup.h"
#include "hosts/native/native.h"
#include "tests/support/sim/stepping.h"

/* ---- Chains of ephemerons ---- */

/* A link's key is alive, but that is known only after its ephemeron has been met. */
struct link {
    harrow_object object;
    void *key, *next, *holds_key;
};

enum { LINK_COUNT = 3000, MOST_ROUNDS = 3 };

/* In root 0. Every `handle_period`th link leads to the next through a dependent handle instead. */
static void build_chain(struct fixture *f, size_t handle_period) {
    harrow_type_spec spec = {sizeof spec,
                             "link",
                             sizeof(struct link),
                             &(size_t){offsetof(struct link, holds_key)},
                             1,
                             .ephemeron_offsets = &(size_t){offsetof(struct link, key)},
                             .ephemeron_count = 1};
    const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
    f->roots[0] = new_node(f, 7);
    f->roots[2] = harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, f->roots[0]);
    for (size_t i = 1; i <= LINK_COUNT; i++) {
        f->roots[1] = new_node(f, i);
        struct link *link = harrow_new(f->thread, type);
        /* A step away, so that marking has not reached it either. */
        link->key = f->roots[1], f->roots[1] = link;
        struct node *holder = new_node(f, 0);
        link = f->roots[1];
        holder->left = link->key;
        harrow_store(f->thread, &link->holds_key, holder);
        if (i % handle_period == 0)
            harrow_handle_set_dependent(harrow_handle_new(f->thread, HARROW_HANDLE_DEPENDENT, link->key),
                                        f->roots[0]);
        else
            harrow_store(f->thread, &link->next, f->roots[0]);
        f->roots[0] = link;
    }
    f->roots[1] = NULL;
}

static size_t rounds_so_far(struct fixture *f) {
    return collector_of(f->heap)->trace.ephemeron_rounds +
           collector_of(f->heap)->cycle.marking.ephemeron_rounds;
}

static void a_chain_takes_a_few_rounds(void **state) {
    static const size_t handle_periods[] = {SIZE_MAX, 3, 2, 1};
    for (size_t i = 0; i < COUNT_OF(handle_periods); i++) {
        struct fixture *f = fixture_start(state, "Verify=true Gen0Size=8MB PauseGoal=1000ms");
        marker_take_over(f);
        build_chain(f, handle_periods[i]);
        for (int generation = 0; generation <= 2; generation++) {
            size_t before = rounds_so_far(f);
            collect(f, generation, 0);
            assert_in_range(rounds_so_far(f) - before, 1, MOST_ROUNDS);
        }
        /* A cycle has one trace, and a young collection in each of its pauses. Its steps may leave none a
         * round. */
        size_t before = rounds_so_far(f);
        uint64_t pauses_before = fixture_stats(f).pauses;
        marker_start(f);
        marker_run_to(f, CYCLE_IDLE);
        assert_in_range(rounds_so_far(f) - before, 0,
                        MOST_ROUNDS * (fixture_stats(f).pauses - pauses_before));
        const struct node *end = harrow_handle_get(f->roots[2]);
        assert_true(end && end->value == 7);
    }
}

/* ---- An array with a trace callback ---- */

struct variant {
    uint64_t is_reference; /* atomic */
    struct node *node;
};

/* Of the fixture's roots. */
enum { ARRAY, LIST };

/* One array lies in a dozen regions, and the other in a few dozen cards and pages of one. */
static const size_t variant_counts[] = {MEGABYTES(6) / sizeof(struct variant), 4000};
enum { STORE_PERIOD = 600 };

static unsigned call_count; /* atomic */

static void report_variants(harrow_tracer *tracer, void *array) {
    struct variant *variants = harrow_elements(array);
    add_relaxed(&call_count, 1);
    for (size_t i = 0; i < harrow_length(array); i++)
        if (load_relaxed(&variants[i].is_reference))
            harrow_trace_slots(tracer, (void *)&variants[i].node, 1);
}

static unsigned take_call_count(void) {
    return exchange_ordered(&call_count, 0);
}

static void store_variant(struct fixture *f, size_t index, struct node *node) {
    struct variant *variant = (struct variant *)harrow_elements(f->roots[ARRAY]) + index;
    node->right = (struct node *)(2 * index + 1);
    store_relaxed(&variant->is_reference, true);
    harrow_store(f->thread, (void *)&variant->node, node);
}

/* Never at the array's start, which is not to be needed. */
static void store_young_nodes(struct fixture *f) {
    for (size_t i = STORE_PERIOD; i < harrow_length(f->roots[ARRAY]); i += STORE_PERIOD)
        store_variant(f, i, new_node(f, 0));
}

/* Moves nodes from the list to slots that were not reported before. */
static void store_old_nodes(struct fixture *f, size_t offset) {
    for (size_t i = STORE_PERIOD + offset; i < harrow_length(f->roots[ARRAY]); i += STORE_PERIOD) {
        struct node *node = f->roots[LIST];
        f->roots[LIST] = node->left;
        harrow_store(f->thread, (void *)&node->left, NULL);
        store_variant(f, i, node);
    }
}

static void check_variants(struct fixture *f) {
    const struct variant *variants = harrow_elements(f->roots[ARRAY]);
    for (size_t i = 0; i < harrow_length(f->roots[ARRAY]); i++) {
        const struct node *node = variants[i].node;
        if (variants[i].is_reference)
            assert_true(object_containing(space_of(f->heap), address_of(node)) &&
                        address_of(node->right) == 2 * i + 1);
    }
}

/* Verify would ask the callback too. */
static struct fixture *start_with_array(void **state, size_t count, unsigned flags) {
    struct fixture *f =
        fixture_start(state, "Gen0Size=16MB Gen1Size=64MB Gen2Size=256MB ConserveMemory=9 PauseGoal=1000ms");
    harrow_type_spec spec = {sizeof spec, "variant[]", sizeof(struct variant),
                             .flags = HARROW_TYPE_ARRAY | flags, .trace = report_variants};
    marker_take_over(f);
    f->roots[ARRAY] = harrow_new_array(f->thread, harrow_define_type(f->heap, &spec, NULL), count);
    collect(f, 1, 0), collect(f, 1, 0);
    return f;
}

static void a_pause_asks_a_callback_once_in_each_phase(void **state) {
    static const struct {
        int generation;
        unsigned flags, most_calls; /* to trace, and to slide */
    } collections[] = {{0, 0, 1}, {1, 0, 1}, {2, 0, 2}, {2, HARROW_COLLECT_COMPACTING, 2}};
    for (size_t i = 0; i < COUNT_OF(variant_counts); i++) {
        struct fixture *f = start_with_array(state, variant_counts[i], 0);
        for (size_t c = 0; c < COUNT_OF(collections); c++) {
            make_garbage(f, KILOBYTES(100));
            store_young_nodes(f);
            take_call_count();
            collect(f, collections[c].generation, collections[c].flags);
            assert_in_range(take_call_count(), 1, collections[c].most_calls);
            collect(f, 1, 0);
            check_variants(f);
        }
    }
}

static void report_one_run(harrow_tracer *tracer, void *array) {
    harrow_trace_slots(tracer, harrow_elements(array), harrow_length(array));
}

/* A slot that is visited is updated. So one that was written with no barrier shows whether it was. */
static void a_young_collection_visits_only_the_reported_slots_that_were_written(void **state) {
    enum { LENGTH = 500000 };
    struct fixture *f = fixture_start(state, "");
    harrow_type_spec spec = {sizeof spec, "run", sizeof(void *), .flags = HARROW_TYPE_ARRAY,
                             .trace = report_one_run};
    f->roots[ARRAY] = harrow_new_array(f->thread, harrow_define_type(f->heap, &spec, NULL), LENGTH);
    struct node **slots = harrow_elements(f->roots[ARRAY]);
    harrow_note_written(f->thread, f->roots[ARRAY]);
    collect(f, 1, 0);
    for (size_t written = 0; written < LENGTH; written += LENGTH / 7) {
        struct node *node = new_node(f, written);
        size_t unwritten = (written + LENGTH / 2) % LENGTH;
        harrow_store(f->thread, (void *)&slots[written], node);
        slots[unwritten] = node;
        collect(f, 0, HARROW_COLLECT_COMPACTING);
        assert_ptr_not_equal(slots[written], node);
        assert_ptr_equal(slots[unwritten], node);
        slots[unwritten] = NULL;
    }
    collect(f, 1, HARROW_COLLECT_COMPACTING);
    for (size_t written = 0; written < LENGTH; written += LENGTH / 7)
        assert_true(slots[written]->value == written && harrow_generation_of(f->thread, slots[written]) == 2);
}

/* The program stores old nodes in each stage, and their regions are sparse, so the cycle marks, revisits,
 * logs and moves. A pass or a pause is a scan, or two. */
static void run_cycle_with_stores(struct fixture *f) {
    const struct space *space = space_of(f->heap);
    build_list(f, &f->roots[LIST], MEGABYTES(8) / NODE_BYTES / 10 * 10);
    collect(f, 1, 0), collect(f, 1, 0);
    thin_list(f, f->roots[LIST], 10);
    marker_start(f);
    unsigned stages = 0, calls = 0;
    for (uint64_t scan = space->scan_number; marker_state(f) != CYCLE_IDLE;) {
        take_call_count();
        marker_step(f);
        calls += take_call_count();
        assert_in_range(calls, 0, 1 + space->scan_number - scan);
        if (space->scan_number != scan)
            scan = space->scan_number, calls = 0;
        if (!(stages >> marker_state(f) & 1))
            store_old_nodes(f, marker_state(f));
        stages |= 1u << marker_state(f);
    }
    assert_true(stages >> CYCLE_COMPACTING & 1);
}

static void a_cycle_asks_a_callback_once_in_each_pass(void **state) {
    for (size_t i = 0; i < COUNT_OF(variant_counts); i++) {
        for (unsigned flags = 0; flags <= HARROW_TYPE_CONCURRENT_TRACE;
             flags += HARROW_TYPE_CONCURRENT_TRACE) {
            struct fixture *f = start_with_array(state, variant_counts[i], flags);
            run_cycle_with_stores(f);
            check_variants(f);
        }
    }
}

/* The callback is not asked again for the array's last region, but a store there must not be missed,
 * whichever step of a pass it follows. Only a weak handle leads to the node until then. */
static void a_store_after_the_callback_was_asked_is_seen(void **state) {
    const size_t count = MEGABYTES(2) / sizeof(struct variant);
    struct fixture *f = start_with_array(state, count, HARROW_TYPE_CONCURRENT_TRACE);
    for (size_t delay = 0;; delay++) {
        harrow_handle *weak =
            harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, f->roots[LIST] = new_node(f, 0));
        collect(f, 1, 0), collect(f, 1, 0);
        f->roots[LIST] = NULL;
        marker_start(f);
        while (marker_state(f) == CYCLE_MARKING)
            marker_step(f);
        harrow_note_written(f->thread, f->roots[ARRAY]);
        for (size_t step = 0; step < delay && harrow_handle_get(weak); step++)
            marker_step(f);
        if (!harrow_handle_get(weak))
            return;
        store_variant(f, count - 1 - delay, harrow_handle_get(weak));
        marker_run_to(f, CYCLE_IDLE);
        assert_non_null(harrow_handle_get(weak));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_chain_takes_a_few_rounds),
        ON_BOTH_BACKENDS(a_pause_asks_a_callback_once_in_each_phase),
        ON_BOTH_BACKENDS(a_young_collection_visits_only_the_reported_slots_that_were_written),
        ON_BOTH_BACKENDS(a_cycle_asks_a_callback_once_in_each_pass),
        ON_BOTH_BACKENDS(a_store_after_the_callback_was_asked_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
