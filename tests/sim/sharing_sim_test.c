/* What the simulated machine charges for cache lines that processors share, and for another node's memory.
 * Where the order of accesses matters, one thread makes them all and moves from processor to processor. */
#include "os/pages.h"
#include "os/sim/simulation.h"
#include "os/threads.h"
#include "os/wait.h"
#include "tests/support/machine.h"
#include "tests/support/testing.h"

enum { NODES = 4, PROCESSORS_PER_NODE = 2, PROCESSORS = NODES * PROCESSORS_PER_NODE, ADDITIONS = 1000 };

static const unsigned hops_from_first_node[NODES] = {0, 1, 2, 1};

struct line {
    _Alignas(CACHE_LINE_BYTES) uint64_t words[2];
};

static int start(void **state) {
    (void)state;
    machine_prepare(NODES, PROCESSORS_PER_NODE);
    return 0;
}

static void move_to(unsigned processor) {
    simulation_bind(processor, 1);
}

static uint64_t count_of(enum work_kind kind) {
    return simulation_figures()->work_counts[false][kind];
}

static uint64_t cost_ns(enum work_kind kind) {
    return (uint64_t)simulation_spec()->costs_ns[kind];
}

/* ---- Lines ---- */

struct adder {
    unsigned processor;
    uint64_t *counter, start_ns;
};

/* Threads take longer to start than to add, so they wait for a common time. And they take turns, since a
 * thread that has the line could otherwise make all its additions in the time that it may run ahead. */
static void *add(void *argument) {
    const struct adder *adder = argument;
    move_to(adder->processor);
    while (now_ns() < adder->start_ns)
        continue;
    for (unsigned i = 0; i < ADDITIONS; i++) {
        await_turn();
        add_relaxed(adder->counter, 1);
    }
    return NULL;
}

/* Each processor adds to the line at `stride` times its number. Returns how long they took together. */
static uint64_t add_on_all_processors(size_t stride) {
    struct line lines[PROCESSORS] = {0};
    struct adder adders[PROCESSORS];
    thread_id threads[PROCESSORS];
    uint64_t start_ns = now_ns() + 5 * (uint64_t)NS_PER_MS;
    for (unsigned i = 0; i < PROCESSORS; i++) {
        adders[i] = (struct adder){i, lines[i * stride].words, start_ns};
        assert_int_equal(thread_start(&threads[i], add, &adders[i]), 0);
    }
    for (unsigned i = 0; i < PROCESSORS; i++)
        thread_join(threads[i]);
    return now_ns() - start_ns;
}

static void writers_of_one_line_queue_for_it(void **state) {
    (void)state;
    uint64_t elapsed_ns = add_on_all_processors(0), moves = simulation_figures()->shared_writes;
    assert_in_range(moves, ADDITIONS, PROCESSORS * ADDITIONS);
    uint64_t moving_ns =
        moves * cost_ns(WORK_SHARED_LINE) + count_of(WORK_REMOTE_LINE) * cost_ns(WORK_REMOTE_LINE);
    /* The line makes one move at a time, and meanwhile most of the others wait. */
    assert_in_range(elapsed_ns, moving_ns, 2 * moving_ns);
    assert_in_range(simulation_figures()->line_queue_ns, moving_ns, PROCESSORS * elapsed_ns);
}

static void writers_of_their_own_lines_pay_nothing(void **state) {
    (void)state;
    add_on_all_processors(1);
    assert_int_equal(simulation_figures()->shared_writes, 0);
    assert_int_equal(simulation_figures()->line_queue_ns, 0);
    assert_int_equal(count_of(WORK_SHARED_LINE), 0);
}

static void a_reader_fetches_a_line_once_and_the_writer_takes_it_back(void **state) {
    (void)state;
    struct line line = {0};
    for (unsigned round = 0; round < 3; round++) {
        move_to(0);
        store_relaxed(&line.words[0], 1);
        store_relaxed(&line.words[0], 2);
        assert_int_equal(simulation_figures()->shared_writes, round);
        move_to(1);
        assert_int_equal(load_relaxed(&line.words[1]), 0);
        assert_int_equal(load_relaxed(&line.words[1]), 0);
        assert_int_equal(count_of(WORK_SHARED_LINE), 2 * round + 1);
    }
}

static void expect_cost_by_distance(uint64_t *word) {
    for (unsigned node = 0; node < NODES; node++) {
        move_to(node * PROCESSORS_PER_NODE + 1);
        add_relaxed(word, 1);
        move_to(0);
        uint64_t writes = simulation_figures()->shared_writes, hops = count_of(WORK_REMOTE_LINE);
        uint64_t started_ns = thread_cpu_ns();
        add_relaxed(word, 1);
        add_relaxed(word, 1);
        uint64_t least_ns =
            cost_ns(WORK_SHARED_LINE) + hops_from_first_node[node] * cost_ns(WORK_REMOTE_LINE);
        uint64_t spent_ns =
            thread_cpu_ns() - started_ns - cost_ns(WORK_SYSTEM_CALL); /* which reads the clock */
        assert_in_range(spent_ns, least_ns, least_ns + cost_ns(WORK_REMOTE_LINE) - 1);
        assert_int_equal(simulation_figures()->shared_writes - writes, 1);
        assert_int_equal(count_of(WORK_REMOTE_LINE) - hops, hops_from_first_node[node]);
    }
}

/* Lines of the heap are kept in a table of their own. */
static void a_line_from_a_farther_node_costs_more(void **state) {
    (void)state;
    struct line line = {0};
    expect_cost_by_distance(line.words);
    uint64_t *pages = pages_reserve(HUGE_PAGE_BYTES);
    expect_cost_by_distance(pages);
    pages_release(pages, HUGE_PAGE_BYTES);
}

/* ---- Memory ---- */

enum { TOUCHED_BYTES = 64 << 10, CACHED_BLOCK_BYTES = 256 };

static uint64_t remote_bytes_of_touching(const char *start) {
    uint64_t before_bytes = simulation_figures()->remote_bytes;
    count_touched_range((uintptr_t)start, (uintptr_t)start + TOUCHED_BYTES);
    return simulation_figures()->remote_bytes - before_bytes;
}

static void only_the_memory_of_another_node_is_remote(void **state) {
    (void)state;
    char *pages = pages_reserve(NODES * (size_t)HUGE_PAGE_BYTES);
    for (unsigned node = 0; node < NODES; node++) {
        char *page = pages + node * (size_t)HUGE_PAGE_BYTES;
        simulation_place_on_node(page, HUGE_PAGE_BYTES, node);
        uint64_t before = count_of(WORK_REMOTE_BLOCK);
        move_to(0);
        assert_int_equal(remote_bytes_of_touching(page), node ? TOUCHED_BYTES : 0);
        assert_int_equal(count_of(WORK_REMOTE_BLOCK) - before,
                         hops_from_first_node[node] * TOUCHED_BYTES / CACHED_BLOCK_BYTES);
        move_to(1); /* which shares a cache with the first */
        assert_int_equal(remote_bytes_of_touching(page), 0);
    }
    pages_release(pages, NODES * (size_t)HUGE_PAGE_BYTES);
}

static void unplaced_memory_lies_where_it_was_first_touched(void **state) {
    (void)state;
    char *pages = pages_reserve(HUGE_PAGE_BYTES);
    move_to(PROCESSORS - 1);
    assert_int_equal(remote_bytes_of_touching(pages), 0);
    move_to(0);
    assert_int_equal(remote_bytes_of_touching(pages + TOUCHED_BYTES), TOUCHED_BYTES);
    pages_release(pages, HUGE_PAGE_BYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(writers_of_one_line_queue_for_it, start),
        cmocka_unit_test_setup(writers_of_their_own_lines_pay_nothing, start),
        cmocka_unit_test_setup(a_reader_fetches_a_line_once_and_the_writer_takes_it_back, start),
        cmocka_unit_test_setup(a_line_from_a_farther_node_costs_more, start),
        cmocka_unit_test_setup(only_the_memory_of_another_node_is_remote, start),
        cmocka_unit_test_setup(unplaced_memory_lies_where_it_was_first_touched, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
