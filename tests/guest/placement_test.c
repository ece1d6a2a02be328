/* Where the kernel says that each heap's objects, pages and side tables are.
 *
 * One thread visits every processor and grows a tree there. The trees hang from a single root, so collector
 * threads get their work by stealing it. The right node for a processor is the one that the kernel itself
 * gives to a page first touched there. */
#include "tests/guest/guest.h"

#include "hosts/native/native.h"
#include "tests/support/logged.h"

#include <numaif.h>
#include <sys/mman.h>

enum { TREE_DEPTH = 15, MAX_ROUNDS = 20, MIN_LOCAL_PERCENT = 95, PAGE_BYTES = 4096, PAGES_PER_QUERY = 512 };
enum { FOREST, LARGE_ARRAYS }; /* the fixture's roots */

/* A tree fits in its heap's budget, and fills enough of it for the collector to learn how much survives. */
#define ROOMY "Gen0Size=4MB Gen1Size=4MB Gen2Size=1GB DynamicAdaptationMode=0"

/* Counts the resident pages among those it is shown, and how many of them are on `node`. */
struct census {
    int node;
    size_t resident, local;
    size_t pending_count;
    void *pending[PAGES_PER_QUERY];
};

struct scene {
    struct fixture *f;
    FILE *log;
    int nodes[PROCESSOR_COUNT];
    uint64_t young_steals, full_steals;
    double least_percent; /* of any survey so far */
};

static void ask_kernel(struct census *census) {
    int nodes[PAGES_PER_QUERY];
    assert_int_equal(move_pages(0, census->pending_count, census->pending, NULL, nodes, 0), 0);
    for (size_t i = 0; i < census->pending_count; i++) {
        census->resident += nodes[i] >= 0;
        census->local += nodes[i] == census->node;
    }
    census->pending_count = 0;
}

static void count_pages(struct census *census, const void *from, const void *to) {
    for (uintptr_t page = round_down(address_of(from), PAGE_BYTES); page < address_of(to);
         page += PAGE_BYTES) {
        if (census->pending_count && census->pending[census->pending_count - 1] == (void *)page)
            continue;
        if (census->pending_count == PAGES_PER_QUERY)
            ask_kernel(census);
        census->pending[census->pending_count++] = (void *)page;
    }
}

static double local_percent(struct census *census) {
    ask_kernel(census);
    assert_true(census->resident > 0);
    return 100.0 * (double)census->local / (double)census->resident;
}

static int node_of_first_touch(void) {
    char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(page != MAP_FAILED);
    *page = 1;
    int node;
    assert_int_equal(get_mempolicy(&node, NULL, 0, page, MPOL_F_NODE | MPOL_F_ADDR), 0);
    munmap(page, PAGE_BYTES);
    return node;
}

/* ---- Surveys ---- */

static void *element(void *array, size_t index) {
    return ((void **)harrow_elements(array))[index];
}

static void count_tree(struct census *census, const struct node *tree, unsigned processor) {
    for (; tree; tree = tree->right) {
        assert_int_equal(tree->value, processor);
        count_pages(census, tree, tree + 1);
        count_tree(census, tree->left, processor);
    }
}

static void count_objects(struct census *census, const struct fixture *f, unsigned processor) {
    count_tree(census, element(f->roots[FOREST], processor), processor);
    char *bytes = harrow_elements(element(f->roots[LARGE_ARRAYS], processor));
    count_pages(census, bytes, bytes + KILOBYTES(256));
}

static void count_heap_range(struct census *census, const struct space *space, uintptr_t from, uintptr_t to) {
    (void)space;
    count_pages(census, (void *)from, (void *)to);
}

static void count_tables(struct census *census, const struct space *space, uintptr_t from, uintptr_t to) {
    const struct bitmap bitmaps[] = {space->map.starts, space->map.marks, space->scratch};
    for (size_t i = 0; i < COUNT_OF(bitmaps); i++)
        count_pages(census, bitmap_word(bitmaps[i], from), bitmap_word(bitmaps[i], to));
    const struct {
        struct byte_table table;
        unsigned shift;
    } tables[] = {{space->cards, CARD_BYTE_SHIFT},
                  {space->taken_cards, CARD_BYTE_SHIFT},
                  {space->bundles, BUNDLE_SHIFT},
                  {space->map.ages, REGION_SHIFT},
                  {space->map.fates, REGION_SHIFT}};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        count_pages(census, table_entry(tables[i].table, from, tables[i].shift),
                    table_entry(tables[i].table, to, tables[i].shift));
    count_pages(census, region_at(space, from), region_at(space, to));
}

/* Prints a figure for each heap: of the objects made on its processor, or with `count_range` of its arena. */
static void survey_heaps(struct scene *scene, const char *label,
                         void (*count_range)(struct census *, const struct space *, uintptr_t, uintptr_t)) {
    const struct space *space = space_of(scene->f->heap);
    printf("    %-8s", label);
    for (unsigned heap = 0; heap < PROCESSOR_COUNT; heap++) {
        struct census census = {.node = scene->nodes[heap]};
        const struct arena *arena = &space->arenas[space->nurseries[heap].arena_index];
        if (count_range) {
            count_range(&census, space, arena->start, arena->small_top);
            count_range(&census, space, arena->large_bottom, arena->end);
        } else {
            count_objects(&census, scene->f, heap);
        }
        double percent = local_percent(&census);
        printf(" %5.1f%%", percent);
        if (percent < scene->least_percent)
            scene->least_percent = percent;
    }
    printf("\n");
}

/* The thread does not poll here, so not even the timer's collection can move what is being counted. */
static void survey(struct scene *scene) {
    survey_heaps(scene, "objects", NULL);
    if (!scene->f->heap->instance.fixed.numa_aware)
        return;
    survey_heaps(scene, "pages", count_heap_range);
    survey_heaps(scene, "tables", count_tables);
}

/* ---- The program ---- */

/* The garbage makes collections copy the tree, instead of promoting it in place. */
static struct node *grow_tree(struct fixture *f, unsigned depth, unsigned processor) {
    make_garbage(f, NODE_BYTES);
    struct node *tree = new_node(f, processor);
    if (depth > 1) {
        harrow_store(f->thread, &tree->left, grow_tree(f, depth - 1, processor));
        harrow_store(f->thread, &tree->right, grow_tree(f, depth - 1, processor));
    }
    return tree;
}

static void set_element(struct fixture *f, unsigned root, size_t index, void *value) {
    harrow_store(f->thread, (void **)harrow_elements(f->roots[root]) + index, value);
}

static void grow_forest(struct scene *scene) {
    struct fixture *f = scene->f;
    f->roots[FOREST] = new_references(f, PROCESSOR_COUNT);
    f->roots[LARGE_ARRAYS] = new_references(f, PROCESSOR_COUNT);
    for (unsigned processor = 0; processor < PROCESSOR_COUNT; processor++) {
        run_on(1u << processor);
        scene->nodes[processor] = node_of_first_touch();
        fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE); /* which also drops the last processor's span */
        set_element(f, FOREST, processor, grow_tree(f, TREE_DEPTH, processor));
        void *large = new_bytes(f, KILOBYTES(256));
        memset(harrow_elements(large), 1, KILOBYTES(256));
        set_element(f, LARGE_ARRAYS, processor, large);
    }
    fixture_reattach(f, HARROW_ATTACH_EXACT);
}

static void cut_leaves(struct node *tree, unsigned depth) {
    if (depth == 2) {
        tree->left = tree->right = NULL;
        return;
    }
    cut_leaves(tree->left, depth - 1);
    cut_leaves(tree->right, depth - 1);
}

static uint64_t steals_since_last_call(FILE *log) {
    uint64_t steals = 0;
    for (json_object *event; (event = log_next_event(log)); json_object_put(event)) {
        const json_object *workers = event_field(event, "workers");
        for (size_t i = 0; i < json_object_array_length(workers); i++)
            steals += event_number(json_object_array_get_idx(workers, i), "steals");
    }
    return steals;
}

static uintptr_t sum_of_addresses(const struct node *tree) {
    return tree ? address_of(tree) + sum_of_addresses(tree->left) + sum_of_addresses(tree->right) : 0;
}

/* Returns the number of steals. Every tree must move, or its staying on its node would show nothing. */
static uint64_t collect_and_survey(struct scene *scene, int generation) {
    struct fixture *f = scene->f;
    uintptr_t sums[PROCESSOR_COUNT];
    for (unsigned i = 0; i < PROCESSOR_COUNT; i++)
        sums[i] = sum_of_addresses(element(f->roots[FOREST], i));
    collect(f, generation, HARROW_COLLECT_COMPACTING);
    for (unsigned i = 0; i < PROCESSOR_COUNT; i++)
        assert_int_not_equal(sum_of_addresses(element(f->roots[FOREST], i)), sums[i]);
    uint64_t steals = steals_since_last_call(log_caught_up(scene->f, scene->log));
    printf("  after collecting gen%d, with %llu steals\n", generation, (unsigned long long)steals);
    survey(scene);
    return steals;
}

/* Takes a new forest through every generation. */
static void play_round(struct scene *scene) {
    grow_forest(scene);
    steals_since_last_call(log_caught_up(scene->f, scene->log));
    printf("  %-10s", "node");
    for (unsigned i = 0; i < PROCESSOR_COUNT; i++)
        printf(" %6d", scene->nodes[i]);
    printf("\n  as allocated\n");
    survey(scene);
    scene->young_steals += collect_and_survey(scene, 0);
    scene->young_steals += collect_and_survey(scene, 1);
    for (unsigned i = 0; i < PROCESSOR_COUNT; i++)
        cut_leaves(element(scene->f->roots[FOREST], i), TREE_DEPTH);
    scene->full_steals += collect_and_survey(scene, 2);
}

/* A first forest teaches the collector how much survives, and leaves regions to be used again. */
static struct scene start_scene(void **state, const char *settings) {
    struct scene scene = {.least_percent = 100};
    scene.f = fixture_start_logged(state, settings, &scene.log);
    assert_int_equal(fixture_stats(scene.f).heaps, PROCESSOR_COUNT);
    grow_forest(&scene);
    collect(scene.f, 0, HARROW_COLLECT_FORCED);
    return scene;
}

/* A leader waits for nobody, and on a busy host may do a round alone. Every round must keep the placement,
 * and they go on until both kinds of collection have seen stealing. */
static void pages_stay_on_their_heaps_node(void **state) {
    struct scene scene = start_scene(state, ROOMY);
    for (unsigned round = 0; !scene.young_steals || !scene.full_steals; round++) {
        assert_true(round < MAX_ROUNDS);
        play_round(&scene);
        assert_true(scene.least_percent >= MIN_LOCAL_PERCENT);
    }
    fclose(scene.log);
}

static void the_survey_finds_strays_when_placement_is_off(void **state) {
    struct scene scene = start_scene(state, ROOMY " NumaAware=false");
    play_round(&scene);
    assert_true(scene.least_percent < MIN_LOCAL_PERCENT);
    fclose(scene.log);
}

static void a_heap_whose_node_is_outside_the_cpuset_uses_the_nearest(void **state) {
    write_control(OWN_GROUP "/cpuset.mems", "0,2");
    pages_stay_on_their_heaps_node(state);
}

static void a_full_node_spills_to_the_others(void **state) {
    enum { MEGABYTE_COUNT = 320 }; /* more than a node has */
    struct fixture *f = fixture_start(state, ROOMY);
    run_on(1);
    struct census census = {.node = node_of_first_touch()};
    char *bytes = harrow_elements(f->roots[0] = new_bytes(f, MEGABYTES(MEGABYTE_COUNT)));
    for (size_t at = 0; at < MEGABYTES(MEGABYTE_COUNT); at += PAGE_BYTES)
        bytes[at] = 1;
    count_pages(&census, bytes, bytes + MEGABYTES(MEGABYTE_COUNT));
    assert_in_range(local_percent(&census), 1, MIN_LOCAL_PERCENT);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        IN_GUEST(pages_stay_on_their_heaps_node),
        IN_GUEST(the_survey_finds_strays_when_placement_is_off),
        IN_GUEST(a_heap_whose_node_is_outside_the_cpuset_uses_the_nearest),
        IN_GUEST(a_full_node_spills_to_the_others),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : "*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
