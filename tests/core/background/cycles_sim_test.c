/* Who does a cycle's work, and what is reported of it. */
#include "core/collect/state.h"
#include "core/heap/cards.h"
#include "hosts/native/native.h"
#include "instance/timer_thread.h"
#include "tests/support/logged.h"
#include "tests/support/process.h"
#include "tests/support/sim/stepping.h"

#include <math.h>

enum { LIST, TABLE, TEMPORARY };
enum { LIST_LENGTH = 20000, LARGE_BYTES = 256 << 10 };

static void make_old(struct fixture *f) {
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_FORCED);
}

/* ---- Assists ---- */

static void allocate_large(struct fixture *f) {
    new_bytes(f, LARGE_BYTES);
}

/* Each list lives long enough to reach gen2. */
static void allocate_small(struct fixture *f) {
    enum { KEPT_LISTS = 4 };
    build_list(f, &f->roots[TEMPORARY + f->step_count++ % KEPT_LISTS], LARGE_BYTES / NODE_BYTES);
}

static void finish_by_assists(void **state, void (*allocate)(struct fixture *)) {
    enum { MOST_ROUNDS = 4096 };
    struct fixture *f = fixture_start(state, "Gen0Size=64KB Gen1Size=64KB Gen2Size=2MB");
    marker_take_over(f);
    build_list(f, &f->roots[LIST], LIST_LENGTH);
    make_old(f);
    harrow_stats before = fixture_stats(f);
    marker_start(f);
    for (int round = 0; fixture_stats(f).background_collections == before.background_collections; round++) {
        assert_true(round < MOST_ROUNDS);
        allocate(f);
    }
    harrow_stats after = fixture_stats(f);
    assert_int_equal(after.collections[2] - after.background_collections,
                     before.collections[2] - before.background_collections);
    assert_true(after.throttle_total_ns > before.throttle_total_ns);
    assert_true(after.stall_max_ns >= after.pause_max_ns);
    assert_true(list_is_intact(f->roots[LIST], LIST_LENGTH));
}

static void assists_for_large_objects_finish_a_cycle_alone(void **state) {
    finish_by_assists(state, allocate_large);
}

static void assists_for_spans_finish_a_cycle_alone(void **state) {
    finish_by_assists(state, allocate_small);
}

/* A marker may rest after every step, so short ones would leave the work to assists. */
static void a_scattered_list_is_marked_in_steps_of_full_length(void **state) {
    enum { LENGTH = 200003, STRIDE = 7919 };
    struct fixture *f = fixture_start(state, "");
    f->roots[0] = new_references(f, LENGTH);
    for (size_t i = 0; i < LENGTH; i++) {
        struct node *node = new_node(f, i);
        harrow_store(f->thread, (struct node **)harrow_elements(f->roots[0]) + i, node);
    }
    make_old(f);
    struct node **nodes = harrow_elements(f->roots[0]);
    for (size_t i = 1; i < LENGTH; i++)
        harrow_store(f->thread, &nodes[(i - 1) * STRIDE % LENGTH]->left, nodes[i * STRIDE % LENGTH]);
    f->roots[0] = nodes[0];

    unsigned step_count = 0;
    marker_take_over(f);
    for (marker_start(f); marker_state(f) == CYCLE_MARKING; step_count++)
        marker_step(f);
    assert_in_range(step_count, LENGTH / 8000, LENGTH / 2000);
}

static unsigned current_place;

static unsigned chosen_place(void *backend) {
    (void)backend;
    return current_place;
}

/* ---- Workers ---- */

enum { HOLDER_COUNT = 20000 };

static struct node **holders_of(const struct fixture *f) {
    return harrow_elements(f->roots[TABLE]);
}

/* Old nodes that the marker has not seen pass to holders in gen1. Those are born marked, so only the worker
 * that promotes a holder can save its node. Returns the workers that had a share, as bits. */
static unsigned promote_holders(struct fixture *f) {
    marker_start(f);
    f->roots[TEMPORARY] = new_references(f, HOLDER_COUNT);
    struct node **holders = holders_of(f), **fresh = harrow_elements(f->roots[TEMPORARY]);
    for (size_t i = 0; i < HOLDER_COUNT; i++)
        harrow_store(f->thread, &fresh[i], new_node(f, i));
    collect(f, 0, HARROW_COLLECT_FORCED);
    for (size_t i = 0; i < HOLDER_COUNT; i++) {
        harrow_store(f->thread, &fresh[i]->left, holders[i]->left);
        harrow_store(f->thread, &holders[i]->left, NULL);
    }
    f->roots[TABLE] = f->roots[TEMPORARY];
    collect(f, 1, HARROW_COLLECT_FORCED);

    const struct collector *collector = collector_of(f->heap);
    unsigned workers = 0;
    for (unsigned i = 0; i < collector->pause.record.worker_count; i++)
        workers |= (unsigned)(collector->team.records[i].traced_bytes > 0)
                   << collector->team.records[i].index;
    marker_run_to(f, CYCLE_IDLE);
    for (size_t i = 0; i < HOLDER_COUNT; i++)
        assert_true(holders_of(f)[i]->left->value == i);
    return workers;
}

/* The leader may finish before the other worker wakes, so each leads in turn. */
static void each_worker_shades_what_its_survivors_hold(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true HeapCount=2 Gen0Size=8MB Gen2Size=1GB");
    timer_thread_stop(&f->heap->instance);
    marker_take_over(f);
    f->roots[TABLE] = new_references(f, HOLDER_COUNT);
    for (size_t i = 0; i < HOLDER_COUNT; i++) {
        harrow_store(f->thread, &holders_of(f)[i], new_node(f, i));
        struct node *held = new_node(f, i);
        harrow_store(f->thread, &holders_of(f)[i]->left, held);
    }
    make_old(f);
    collector_of(f->heap)->backend.home_place = chosen_place;
    unsigned workers = 0;
    for (current_place = 0; current_place < 6; current_place++)
        workers |= promote_holders(f);
    assert_int_equal(workers, 0x3);
}

/* ---- Arenas ---- */

static void large_objects_are_swept_on_every_arena(void **state) {
    enum { PLACES = 8, PER_PLACE = 100, COUNT = PLACES * PER_PLACE, BYTES = 9000 };
    struct fixture *f = fixture_start(state, "Verify=true LOHThreshold=8KB Gen2Size=1GB");
    timer_thread_stop(&f->heap->instance);
    marker_take_over(f);
    collector_of(f->heap)->backend.home_place = chosen_place;
    void **table = harrow_elements(f->roots[TABLE] = new_references(f, 2 * (size_t)COUNT));
    uint64_t table_bytes = fixture_stats(f).large_bytes;
    unsigned arenas = 0;
    for (size_t i = 0; i < COUNT; i++) {
        current_place = i % PLACES;
        new_bytes(f, BYTES);
        harrow_store(f->thread, &table[i], new_bytes(f, BYTES));
        memset(harrow_elements(table[i]), (int)i, BYTES);
        arenas |=
            1U << ((address_of(table[i]) - space_of(f->heap)->map.base) >> space_of(f->heap)->arena_shift);
    }
    assert_int_equal(arenas, 0xF);
    uint64_t array_bytes = fixture_stats(f).large_bytes - table_bytes;
    marker_start(f);
    marker_run_to(f, CYCLE_IDLE);
    assert_int_equal(fixture_stats(f).large_bytes, table_bytes + array_bytes / 2);
    collect(f, 0, HARROW_COLLECT_FORCED);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(((uint8_t *)harrow_elements(table[i]))[BYTES - 1], (uint8_t)i);
}

/* ---- Reports ---- */

static double event_ms(const json_object *event, const char *key) {
    return json_object_get_double(event_field(event, key));
}

/* A young collection between two pauses of a cycle is not one of them. */
static void every_pause_of_a_cycle_is_logged_with_its_id(void **state) {
    enum { CYCLES = 2, LENGTH = 200000, KEPT_ONE_IN = 16 };
    FILE *log;
    struct fixture *f = fixture_start_logged(state, "Gen0Size=32MB Gen2Size=1GB PauseGoal=1ms", &log);
    timer_thread_stop(&f->heap->instance);
    marker_take_over(f);
    for (uint64_t id = 1; id <= CYCLES; id++) {
        build_list(f, &f->roots[LIST], LENGTH);
        make_old(f);
        thin_list(f, f->roots[LIST], KEPT_ONE_IN);
        for (json_object *event; (event = log_next_event(log)); json_object_put(event))
            assert_null(json_object_object_get(event, "cycle"));
        uint64_t pauses = fixture_stats(f).pauses, logged_pauses = 0, steps = 0;
        marker_start(f);
        collect(f, 0, HARROW_COLLECT_FORCED);
        marker_run_to(f, CYCLE_IDLE);

        json_object *event = log_next_event(log);
        assert_null(json_object_object_get(event, "cycle"));
        for (json_object_put(event); (event = log_next_event(log)); json_object_put(event)) {
            assert_int_equal(event_number(event, "cycle"), id);
            logged_pauses += json_object_array_length(event_field(event, "pauses"));
            steps += strcmp(event_text(event, "reason"), "repair") == 0;
        }
        assert_true(steps > 0);
        assert_int_equal(logged_pauses, fixture_stats(f).pauses - pauses - 1);
    }
    assert_int_equal(fclose(log), 0);
}

/* With a goal of one nanosecond, each step is past its deadline when it begins. Before each, the program
 * writes so much of a table. Returns how many pauses the compaction took. */
static uint64_t compact_late(void **state, size_t written_bytes) {
    enum { LENGTH = 400000, KEPT_ONE_IN = 16 };
    struct fixture *f = fixture_start(state, "Gen0Size=32MB Gen2Size=1GB");
    struct space *space = space_of(f->heap);
    timer_thread_stop(&f->heap->instance);
    marker_take_over(f);
    f->roots[TABLE] = new_references(f, MEGABYTES(2) / sizeof(void *));
    build_list(f, &f->roots[LIST], LENGTH);
    make_old(f);
    thin_list(f, f->roots[LIST], KEPT_ONE_IN);
    marker_start(f);
    marker_run_to(f, CYCLE_COMPACTING);
    collector_of(f->heap)->budgeting.tuning.pause_goal_ns = 1;
    uint64_t pauses = fixture_stats(f).pauses;
    for (; marker_state(f) != CYCLE_IDLE; marker_step(f))
        watch_set_range(space, address_of(f->roots[TABLE]), address_of(f->roots[TABLE]) + written_bytes);
    assert_true(list_is_intact(f->roots[LIST], LENGTH / KEPT_ONE_IN));
    return fixture_stats(f).pauses - pauses;
}

static void steps_that_are_always_late_still_empty_the_sparse_regions(void **state) {
    compact_late(state, KILOBYTES(64));
    assert_in_range(total_of(&space_of(((struct fixture *)*state)->heap)->totals, footprint_bytes[AREA_GEN2]),
                    1, MEGABYTES(4));
}

static void a_program_that_outruns_the_logging_has_one_long_step_that_moves_objects(void **state) {
    assert_int_equal(compact_late(state, MEGABYTES(2)), 4);
    harrow_collection_info last = {.size = sizeof last};
    assert_true(harrow_get_last_collection(((struct fixture *)*state)->heap, HARROW_COLLECTION_ANY, &last));
    assert_true(last.compacted);
}

static size_t written_pages_around(const struct space *space, const void *object) {
    size_t count = 0;
    uintptr_t start = round_down(address_of(object), REGION_BYTES);
    for (uintptr_t page = start; page < start + REGION_BYTES; page += WATCH_PAGE_BYTES)
        count += *table_entry(space->watch, page, WATCH_SHIFT) != 0;
    return count;
}

/* Else a few objects would pass for a program that outruns the logging, and the compaction would be dropped.
 */
static void untraced_promotion_counts_no_empty_page_as_written(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=32MB Gen2Size=1GB");
    marker_take_over(f);
    marker_start(f);
    f->roots[LIST] = new_references(f, 5 * WATCH_PAGE_BYTES / 2 / sizeof(void *));
    promote_untraced(f->thread);
    assert_int_equal(written_pages_around(space_of(f->heap), f->roots[LIST]), 3);
}

static void a_thread_that_leads_every_pause_feels_the_longest(void **state) {
    FILE *log;
    struct fixture *f = fixture_start_logged(
        state, "LatencyMode=SustainedLowLatency Gen0Size=64KB Gen1Size=64KB Gen2Size=1MB", &log);
    marker_take_over(f);
    assert_int_equal(fixture_stats(f).stall_max_ns, 0);
    while (fixture_stats(f).background_collections < 2)
        allocate_small(f);
    timer_thread_stop(&f->heap->instance);
    collect(f, 2, HARROW_COLLECT_FORCED); /* ends any cycle, so that the log is complete */

    double pause_ms = 0, stall_ms = 0;
    for (json_object *event; (event = log_next_event(log)); json_object_put(event)) {
        pause_ms = fmax(pause_ms, event_ms(event, "pause_ms"));
        stall_ms = fmax(stall_ms, event_ms(event, "stall_max_ms"));
        assert_true(pause_ms > 0 && stall_ms >= pause_ms);
    }
    harrow_stats stats = fixture_stats(f);
    assert_true(stats.pause_max_ns > 0 && stats.stall_max_ns >= stats.pause_max_ns);
    assert_true((double)stats.stall_max_ns + 1 >= stall_ms * NS_PER_MS);
    assert_int_equal(fclose(log), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_scattered_list_is_marked_in_steps_of_full_length),
        ON_EVERY_MACHINE(assists_for_large_objects_finish_a_cycle_alone),
        ON_EVERY_MACHINE(assists_for_spans_finish_a_cycle_alone),
        ON_SERVER(each_worker_shades_what_its_survivors_hold),
        ON_FOUR_NODES(large_objects_are_swept_on_every_arena),
        ON_BOTH_BACKENDS(every_pause_of_a_cycle_is_logged_with_its_id),
        ON_BOTH_BACKENDS(steps_that_are_always_late_still_empty_the_sparse_regions),
        ON_BOTH_BACKENDS(a_program_that_outruns_the_logging_has_one_long_step_that_moves_objects),
        ON_BOTH_BACKENDS(untraced_promotion_counts_no_empty_page_as_written),
        ON_BOTH_BACKENDS(a_thread_that_leads_every_pause_feels_the_longest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
