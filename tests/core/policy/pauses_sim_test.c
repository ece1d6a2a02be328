/* The cost model and the young budgets in the real collector, under steady, stepped and bursty loads. */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "os/sim/simulation.h"
#include "tests/support/random.h"
#include "tests/support/watch.h"

#include <math.h>

enum { GOAL_NS = 5 * NS_PER_MS, LEARNING_PAUSES = 20, WATCHED_PAUSES = 20 };
enum { BATCH_BYTES = 4000, TABLE_SLOTS = 1 << 20, HANDLE_COUNT = 1 << 16 };
enum { SURVIVORS, TABLE };

/* What the program does for each batch of bytes that it allocates. */
struct load {
    unsigned survivors; /* nodes that live through one pause */
    unsigned stores;    /* of a young object into a big old table */
    unsigned handles;   /* that are given a young object */
    uint64_t stack_ns;  /* and what its roots cost each pause */
};

static const struct load light = {0};
static const struct load heavy_loads[] = {{.survivors = 40},
                                          {.survivors = 3, .stores = 8},
                                          {.survivors = 3, .handles = 30},
                                          {20, 2, 6, GOAL_NS / 10}};

struct summary {
    unsigned pause_count, overruns; /* of the goal */
    uint64_t longest_ns, paused_ns;
    double mean_error; /* of the predictions, relative to the pauses */
    double paused_share;
};

static struct program {
    struct observer observer;
    struct fixture *f;
    struct random random;
    harrow_handle *handles[HANDLE_COUNT];
    size_t next_handle;
    uint64_t stack_ns, descheduled_ns;
    struct summary summary;
} program;

static void take_note(void *self, const struct event *event) {
    (void)self;
    if (event->kind == EVENT_PHASE_ENDED && event->phase == PHASE_ROOTS && program.descheduled_ns) {
        sleep_ns(program.descheduled_ns);
        program.descheduled_ns = 0;
    }
    if (event->kind != EVENT_PAUSE_ENDED)
        return;
    const struct pause_record *pause = &event->record->pauses[0];
    struct summary *summary = &program.summary;
    summary->pause_count++;
    summary->overruns += pause->total_ns > GOAL_NS;
    summary->longest_ns = larger(summary->longest_ns, pause->total_ns);
    summary->paused_ns += pause->total_ns;
    summary->mean_error += fabs((double)pause->predicted_ns / (double)pause->total_ns - 1);
}

static void add_observer(void *collector) {
    collector_add_observer(collector, &program.observer);
}

static void scan_costly_stacks(harrow_root_visitor *visitor, void *unused) {
    (void)visitor, (void)unused;
    count_work(WORK_STACK_WORD,
               (size_t)((double)program.stack_ns / simulation_spec()->costs_ns[WORK_STACK_WORD]));
}

static void slow_down(double factor) {
    struct simulation_spec spec = *simulation_spec();
    simulation_slow_down(&spec, factor);
    simulation_change_costs(&spec);
}

static struct fixture *start(void **state) {
    struct fixture *f = fixture_start(state, "PauseGoal=5ms Gen0MaxBudget=32MB Gen2Size=1GB");
    program = (struct program){.observer.notify = take_note, .f = f, .random = {1}};
    f->roots[TABLE] = new_references(f, TABLE_SLOTS);
    for (size_t i = 0; i < HANDLE_COUNT; i++)
        program.handles[i] = new_handle(f, HARROW_HANDLE_SHORT_WEAK, NULL);
    assert_true(harrow_add_root_callback(f->thread, scan_costly_stacks, NULL));
    instance_exclusively(&f->heap->instance, add_observer, collector_of(f->heap));
    return f;
}

static void run_batch(struct fixture *f, const struct load *load) {
    for (unsigned i = 0; i < load->survivors; i++) {
        struct node *node = new_node(f, i);
        node->left = f->roots[SURVIVORS];
        f->roots[SURVIVORS] = node;
    }
    new_bytes(f, BATCH_BYTES - load->survivors * NODE_BYTES);
    struct node **table = harrow_elements(f->roots[TABLE]), *young = new_node(f, 0);
    for (unsigned i = 0; i < load->stores; i++)
        harrow_store(f->thread, &table[random_below(&program.random, TABLE_SLOTS)], young);
    for (unsigned i = 0; i < load->handles; i++)
        harrow_handle_set(program.handles[program.next_handle++ % HANDLE_COUNT], young);
}

static struct summary run(const struct load *load, unsigned pause_count) {
    struct fixture *f = program.f;
    struct summary *summary = &program.summary;
    *summary = (struct summary){0};
    program.stack_ns = load->stack_ns;
    uint64_t started_ns = now_ns();
    for (unsigned seen = 0; seen < pause_count; seen = summary->pause_count) {
        while (summary->pause_count == seen)
            run_batch(f, load);
        f->roots[SURVIVORS] = NULL;
    }
    summary->mean_error /= summary->pause_count;
    summary->paused_share = (double)summary->paused_ns / (double)(now_ns() - started_ns);
    return *summary;
}

static size_t gen0_budget_bytes(void) {
    return fixture_stats(program.f).budget_bytes[0];
}

/* The goal is also used: pauses far under it would be more frequent than they need be. Cards are
 * predicted less well, since only a collection of gen1 meets those that lead to it. */
static void steady_loads_are_predicted_and_meet_the_goal_on_any_machine(void **state) {
    static const double changes[] = {0.5, 2, 4}; /* of slowness, from one machine to the next */
    for (size_t machine = 0; machine < COUNT_OF(changes); machine++) {
        slow_down(changes[machine]);
        for (size_t i = 0; i < COUNT_OF(heavy_loads); i++) {
            start(state);
            run(&heavy_loads[i], LEARNING_PAUSES);
            struct summary summary = run(&heavy_loads[i], WATCHED_PAUSES);
            assert_in_range(summary.longest_ns, GOAL_NS / 8, GOAL_NS);
            assert_in_range((uint64_t)(100 * summary.mean_error), 0, heavy_loads[i].stores ? 60 : 20);
        }
    }
}

static void a_step_from_one_load_to_another_overruns_only_briefly(void **state) {
    static const unsigned tour[] = {1, 0, 2, 0, 3, 1, 2, 1, 3, 2, 3, 0}; /* from each load to each other */
    slow_down(2);
    start(state);
    run(&heavy_loads[0], LEARNING_PAUSES);
    for (size_t i = 0; i < COUNT_OF(tour); i++) {
        assert_in_range(run(&heavy_loads[tour[i]], LEARNING_PAUSES / 2).overruns, 0, 2);
        assert_int_equal(run(&heavy_loads[tour[i]], WATCHED_PAUSES / 2).overruns, 0);
    }
}

static void bursts_meet_the_goal_and_gen0_shrinks_between_them(void **state) {
    start(state);
    size_t calm_bytes = gen0_budget_bytes(), most_bytes = 0;
    for (size_t burst = 0; burst < COUNT_OF(heavy_loads); burst++) {
        assert_int_equal(run(&heavy_loads[burst], 5).overruns, 0);
        most_bytes = larger(most_bytes, gen0_budget_bytes());
        assert_int_equal(run(&light, LEARNING_PAUSES).overruns, 0);
        assert_int_equal(gen0_budget_bytes(), calm_bytes);
    }
    assert_true(most_bytes > calm_bytes);
}

/* Even where they alone pass the goal, since a smaller gen0 would not shorten them. */
static void costly_stacks_make_pauses_fewer(void **state) {
    for (uint64_t stack_ns = GOAL_NS / 4; stack_ns <= 4 * (uint64_t)GOAL_NS; stack_ns *= 4) {
        struct load load = {.stack_ns = stack_ns};
        start(state);
        run(&light, 1);
        size_t first_bytes = gen0_budget_bytes();
        double first_share = run(&load, 1).paused_share;
        run(&load, LEARNING_PAUSES);
        assert_true(run(&load, LEARNING_PAUSES).paused_share < first_share);
        assert_true(gen0_budget_bytes() > first_bytes);
    }
}

static void one_descheduled_pause_does_not_upset_the_budget(void **state) {
    start(state);
    run(&heavy_loads[0], LEARNING_PAUSES);
    size_t usual_bytes = gen0_budget_bytes();
    program.descheduled_ns = NS_PER_S;
    assert_true(run(&heavy_loads[0], 1).longest_ns > NS_PER_S);
    assert_in_range(gen0_budget_bytes(), usual_bytes / 20 * 19, usual_bytes / 20 * 21);
    slow_down(100); /* a virtual machine's stolen time looks like this */
    run(&heavy_loads[0], 1);
    assert_in_range(gen0_budget_bytes(), usual_bytes / 4, usual_bytes);
}

/* The stores rise and fall with each pause, as they do in a program that works in phases. */
static void a_load_that_keeps_changing_meets_the_goal(void **state) {
    start(state);
    uint64_t longest_ns = 0;
    for (unsigned round = 0; round < 60; round++)
        longest_ns =
            larger(longest_ns, run(&(struct load){round % 20, .stores = round % 20 / 4}, 1).longest_ns);
    assert_in_range(longest_ns, GOAL_NS / 5, GOAL_NS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_WORKSTATION(steady_loads_are_predicted_and_meet_the_goal_on_any_machine),
        ON_WORKSTATION(a_step_from_one_load_to_another_overruns_only_briefly),
        ON_WORKSTATION(bursts_meet_the_goal_and_gen0_shrinks_between_them),
        ON_WORKSTATION(costly_stacks_make_pauses_fewer),
        ON_WORKSTATION(one_descheduled_pause_does_not_upset_the_budget),
        ON_WORKSTATION(a_load_that_keeps_changing_meets_the_goal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
