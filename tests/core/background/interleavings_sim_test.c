/* Each dangerous move of the program is made after every possible number of the marker's steps.
 *
 * The marker goes down a long old list, so it scans the head first and the tail last. The tail holds the only
 * strong reference to the treasure, a short list that must come through whole. */
#include "tests/support/sim/stepping.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LIST, TEMPORARY, RESURRECTED };
enum { LIST_LENGTH = 20000, TREASURE_LENGTH = 3, LARGE_LENGTH = 20000 };

struct scene {
    struct fixture *f;
    harrow_handle *tail, *treasure;    /* weak, so that neither tells the marker anything */
    harrow_handle *strong, *dependent; /* for a move to fill; the key is the head */
};

static struct node *head_of(const struct scene *scene) {
    return scene->f->roots[LIST];
}

static struct node *take_treasure(const struct scene *scene) {
    struct node *tail = harrow_handle_get(scene->tail), *treasure = tail->right;
    harrow_store(scene->f->thread, &tail->right, NULL);
    return treasure;
}

static struct scene set_scene(struct fixture *f) {
    build_list(f, &f->roots[LIST], LIST_LENGTH);
    build_list(f, &f->roots[TEMPORARY], TREASURE_LENGTH);
    struct node *tail = f->roots[LIST];
    while (tail->left)
        tail = tail->left;
    harrow_store(f->thread, &tail->right, f->roots[TEMPORARY]);
    struct scene scene = {f, harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, tail),
                          harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, f->roots[TEMPORARY]),
                          harrow_handle_new(f->thread, HARROW_HANDLE_STRONG, NULL),
                          harrow_handle_new(f->thread, HARROW_HANDLE_DEPENDENT, f->roots[LIST])};
    f->roots[TEMPORARY] = NULL;
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_FORCED);
    return scene;
}

static bool treasure_is_intact(const struct scene *scene) {
    return list_is_intact(harrow_handle_get(scene->treasure), TREASURE_LENGTH) &&
           list_is_intact(head_of(scene), LIST_LENGTH);
}

static void at_every_step(void **state, void (*move)(struct scene *)) {
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=4MB");
    marker_take_over(f);
    unsigned step_count = 0;
    for (bool is_last = false; !is_last; step_count++) {
        struct scene scene = set_scene(f);
        marker_start(f);
        for (unsigned i = 0; i < step_count; i++)
            marker_step(f);
        is_last = marker_state(f) == CYCLE_IDLE;
        move(&scene);
        marker_run_to(f, CYCLE_IDLE);
        assert_true(treasure_is_intact(&scene));
        harrow_handle_free(scene.tail);
        harrow_handle_free(scene.treasure);
        harrow_handle_free(scene.strong);
        harrow_handle_free(scene.dependent);
    }
    assert_true(step_count > LIST_LENGTH / 4096 + 3); /* marking, and each later state */
}

#define INTERLEAVING(move)                                                                                   \
    static void move(struct scene *scene);                                                                   \
    static void move##_at_every_step(void **state) {                                                         \
        at_every_step(state, move);                                                                          \
    }                                                                                                        \
    static void move(struct scene *scene)

INTERLEAVING(move_to_a_scanned_object) {
    harrow_store(scene->f->thread, &head_of(scene)->right, take_treasure(scene));
}

INTERLEAVING(move_to_a_root) {
    scene->f->roots[TEMPORARY] = take_treasure(scene);
}

INTERLEAVING(move_to_a_handle) {
    harrow_handle_set(scene->strong, take_treasure(scene));
}

INTERLEAVING(move_to_the_dependent_of_a_marked_key) {
    harrow_handle_set_dependent(scene->dependent, take_treasure(scene));
}

INTERLEAVING(move_to_the_dependent_of_a_key_that_is_marked_last) {
    harrow_handle_set(scene->dependent, harrow_handle_get(scene->tail));
    harrow_handle_set_dependent(scene->dependent, take_treasure(scene));
}

INTERLEAVING(move_to_the_dependent_of_a_young_key) {
    harrow_handle_set(scene->strong, new_node(scene->f, 0));
    harrow_handle_set(scene->dependent, harrow_handle_get(scene->strong));
    harrow_handle_set_dependent(scene->dependent, take_treasure(scene));
    collect(scene->f, 0, HARROW_COLLECT_FORCED);
}

INTERLEAVING(move_to_a_young_object) {
    struct node *young = new_node(scene->f, 0);
    young->right = take_treasure(scene);
    harrow_store(scene->f->thread, &head_of(scene)->right, young);
}

INTERLEAVING(move_to_an_object_that_is_then_promoted) {
    move_to_a_young_object(scene);
    collect(scene->f, 1, HARROW_COLLECT_FORCED);
    collect(scene->f, 1, HARROW_COLLECT_FORCED);
    assert_int_equal(harrow_generation_of(scene->f->thread, head_of(scene)->right), 2);
}

/* Collecting gen0 tells the marker what a survivor holds, so this one gets the treasure afterwards. */
INTERLEAVING(move_to_gen1_which_is_then_promoted_untraced) {
    struct node *young = new_node(scene->f, 0);
    harrow_store(scene->f->thread, &head_of(scene)->right, young);
    collect(scene->f, 0, HARROW_COLLECT_FORCED);
    harrow_store(scene->f->thread, &head_of(scene)->right->right, take_treasure(scene));
    promote_untraced(scene->f->thread);
}

INTERLEAVING(move_to_gen0_which_is_then_promoted_untraced) {
    move_to_a_young_object(scene);
    promote_untraced(scene->f->thread);
    assert_int_equal(harrow_generation_of(scene->f->thread, head_of(scene)->right), 2);
}

/* No store into an old object leads the marker to the holder. */
INTERLEAVING(move_to_a_young_root_which_is_then_promoted_untraced) {
    struct node *young = scene->f->roots[TEMPORARY] = new_node(scene->f, 0);
    young->right = take_treasure(scene);
    promote_untraced(scene->f->thread);
}

/* Nothing but the listing of the new object can tell the marker, which may see it before it is filled in. */
static struct node *new_direct_holder(struct scene *scene) {
    if (marker_state(scene->f) < CYCLE_SWEEPING)
        begin_direct_allocation(scene->f->thread);
    struct node *holder = new_node(scene->f, 0);
    harrow_store(scene->f->thread, &head_of(scene)->right, holder);
    return holder;
}

INTERLEAVING(move_to_a_direct_object_by_plain_assignment) {
    struct node *holder = new_direct_holder(scene);
    holder->right = take_treasure(scene);
}

INTERLEAVING(move_to_a_direct_object_once_it_is_listed) {
    new_direct_holder(scene);
    make_garbage(scene->f, KILOBYTES(8));
    harrow_store(scene->f->thread, &head_of(scene)->right->right, take_treasure(scene));
}

INTERLEAVING(drop_and_read_back_from_a_weak_handle) {
    take_treasure(scene);
    harrow_store(scene->f->thread, &head_of(scene)->right, harrow_handle_get(scene->treasure));
}

INTERLEAVING(copy_into_a_new_large_array) {
    struct fixture *f = scene->f;
    harrow_store(f->thread, &head_of(scene)->right, f->roots[TEMPORARY] = new_references(f, LARGE_LENGTH));
    void *source = new_references(f, 1);
    *(struct node **)harrow_elements(source) = take_treasure(scene);
    assert_true(harrow_copy(f->thread, f->roots[TEMPORARY], LARGE_LENGTH - 1, source, 0, 1));
    f->roots[TEMPORARY] = NULL;
}

INTERLEAVING(move_to_a_new_pinned_object) {
    struct node *pinned = harrow_new_pinned(scene->f->thread, scene->f->node_type);
    harrow_store(scene->f->thread, &pinned->right, take_treasure(scene));
    harrow_store(scene->f->thread, &head_of(scene)->right, pinned);
}

INTERLEAVING(move_and_collect_with_the_program_stopped) {
    move_to_a_scanned_object(scene);
    collect(scene->f, 2, HARROW_COLLECT_COMPACTING);
    assert_int_equal(marker_state(scene->f), CYCLE_IDLE);
}

#ifndef __SANITIZE_THREAD__ /* which allows no new thread after a fork */
INTERLEAVING(move_and_fork) {
    move_to_a_scanned_object(scene);
    pid_t child = fork();
    if (child == 0) {
        marker_run_to(scene->f, CYCLE_IDLE);
        make_garbage(scene->f, MEGABYTES(5));
        _exit(treasure_is_intact(scene) ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
#endif

static void what_was_dead_at_the_start_is_freed(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    marker_take_over(f);
    struct scene scene = set_scene(f);
    take_treasure(&scene);
    marker_start(f);
    marker_run_to(f, CYCLE_FINISHING);
    assert_true(treasure_is_intact(&scene));
    marker_run_to(f, CYCLE_SWEEPING);
    assert_null(harrow_handle_get(scene.treasure));
    marker_run_to(f, CYCLE_IDLE);
    assert_int_equal(fixture_object_bytes(f), LIST_LENGTH * NODE_BYTES);
}

static void resurrect(harrow_thread *thread, void *object, void *root) {
    (void)thread;
    *(void **)root = object;
}

static void a_resurrected_object_keeps_what_it_holds(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    marker_take_over(f);
    harrow_type_spec spec = {.size = sizeof spec,
                             .name = "phoenix",
                             .bytes = sizeof(struct node),
                             .reference_offsets = (const size_t[]){offsetof(struct node, left)},
                             .reference_count = 1,
                             .finalizer = resurrect,
                             .finalizer_data = &f->roots[RESURRECTED]};
    build_list(f, &f->roots[LIST], LIST_LENGTH);
    struct node *phoenix = harrow_new(f->thread, harrow_define_type(f->heap, &spec, NULL));
    harrow_store(f->thread, &phoenix->left, f->roots[LIST]);
    f->roots[LIST] = phoenix;
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_FORCED);
    f->roots[LIST] = NULL;
    for (int cycle = 0; cycle < 2; cycle++) {
        marker_start(f);
        marker_run_to(f, CYCLE_IDLE);
        harrow_wait_for_finalizers(f->thread);
        assert_true(list_is_intact(((struct node *)f->roots[RESURRECTED])->left, LIST_LENGTH));
    }
}

/* Half of the arrays are dead, and the sweep needs several steps to get past them. */
static void large_objects_made_during_the_sweep_survive_it(void **state) {
    enum { COUNT = 600, BYTES = 9000 };
    struct fixture *f = fixture_start(state, "Verify=true LOHThreshold=8KB Gen2Size=1GB");
    marker_take_over(f);
    void **table = harrow_elements(f->roots[LIST] = new_references(f, LARGE_LENGTH));
    size_t count = 0;
    for (; count < COUNT / 2; count++) {
        new_bytes(f, BYTES);
        harrow_store(f->thread, &table[count], new_bytes(f, BYTES));
        memset(harrow_elements(table[count]), (int)count, BYTES);
    }
    marker_start(f);
    for (marker_run_to(f, CYCLE_SWEEPING); marker_state(f) != CYCLE_IDLE; marker_step(f)) {
        for (size_t end = count + 40; count < end; count++) {
            harrow_store(f->thread, &table[count], new_bytes(f, BYTES));
            memset(harrow_elements(table[count]), (int)count, BYTES);
        }
    }
    assert_true(count > COUNT / 2 + 80);
    collect(f, 0, HARROW_COLLECT_FORCED);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(((uint8_t *)harrow_elements(table[i]))[BYTES - 1], (uint8_t)i);
}

/* The regions that the list's nodes are in. */
static size_t region_count(struct fixture *f) {
    enum { MOST_REGIONS = 4096 };
    bool is_used[MOST_REGIONS] = {0};
    size_t count = 0;
    for (const struct node *node = f->roots[LIST]; node; node = node->left) {
        bool *flag = &is_used[address_of(node) / REGION_BYTES % MOST_REGIONS];
        count += !*flag;
        *flag = true;
    }
    return count;
}

/* Three nodes of every four die. Between each two steps of the compaction a reference is stored, and another
 * is promoted untraced, from gen0 and from gen1 in turn. */
static void sparse_regions_are_emptied_in_gen1_pauses(void **state) {
    enum { LENGTH = 100000 };
    struct fixture *f = fixture_start(state, "Gen0Size=32MB PauseGoal=1ms");
    marker_take_over(f);
    build_list(f, &f->roots[LIST], 4 * (size_t)LENGTH);
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_FORCED);
    thin_list(f, f->roots[LIST], 4);
    marker_start(f);
    marker_run_to(f, CYCLE_LOGGING);
    size_t sparse_count = region_count(f);
    harrow_collection_info swept = {.size = sizeof swept}, repaired = swept;
    assert_true(harrow_get_last_collection(f->heap, HARROW_COLLECTION_ANY, &swept));
    for (struct node *head, *far; marker_state(f) != CYCLE_IDLE; marker_step(f)) {
        for (far = head = f->roots[LIST]; far->value > LENGTH / 2; far = far->left)
            continue;
        assert_true(head->right == NULL ||
                    (head->right == far && ((struct node *)f->roots[TEMPORARY])->left == far->left));
        harrow_store(f->thread, &head->right, far);
        struct node *holder = f->roots[TEMPORARY] = new_node(f, 0);
        holder->left = ((struct node *)f->roots[LIST])->right->left;
        if (f->step_count % 2)
            collect(f, 0, HARROW_COLLECT_FORCED);
        promote_untraced(f->thread);
    }
    assert_true(harrow_get_last_collection(f->heap, HARROW_COLLECTION_ANY, &repaired));
    assert_string_equal(repaired.reason, "repair");
    assert_int_equal(repaired.generation, 1);
    assert_true(repaired.index > swept.index + 1);
    assert_true(region_count(f) <= sparse_count / 3);
    assert_true(list_is_intact(f->roots[LIST], LENGTH));
}

static size_t nodes_in_region_of(const struct node *list, const void *object) {
    size_t count = 0;
    for (; list; list = list->left)
        count += address_of(list) / REGION_BYTES == address_of(object) / REGION_BYTES;
    return count;
}

/* More cards lead to one node than any region's log may hold. */
static void a_popular_object_stays_while_its_region_is_emptied(void **state) {
    enum { LENGTH = 25000, KEPT_ONE_IN = 8, ADMIRERS = 40000, SLOTS_PER_CARD = 32 };
    struct fixture *f = fixture_start(state, "Gen0Size=32MB Gen2Size=1GB PauseGoal=1ms");
    marker_take_over(f);
    build_list(f, &f->roots[LIST], (size_t)KEPT_ONE_IN * LENGTH);
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_FORCED);
    thin_list(f, f->roots[LIST], KEPT_ONE_IN);
    void **slots =
        harrow_elements(f->roots[TEMPORARY] = new_references(f, (size_t)ADMIRERS * SLOTS_PER_CARD));
    struct node *popular = f->roots[LIST];
    while (popular->value > LENGTH / 2)
        popular = popular->left;
    for (size_t i = 0; i < ADMIRERS; i++)
        harrow_store(f->thread, &slots[i * SLOTS_PER_CARD], popular);
    assert_true(nodes_in_region_of(f->roots[LIST], popular) > 1000);

    marker_start(f);
    marker_run_to(f, CYCLE_IDLE);
    assert_int_equal(nodes_in_region_of(f->roots[LIST], popular), 1);
    assert_true(list_is_intact(f->roots[LIST], LENGTH));
    assert_int_equal(popular->value, LENGTH / 2);
    for (size_t i = 0; i < ADMIRERS; i++)
        assert_ptr_equal(slots[i * SLOTS_PER_CARD], popular);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_MACHINE(move_to_a_scanned_object_at_every_step),
        ON_EVERY_MACHINE(move_to_a_root_at_every_step),
        ON_BOTH_BACKENDS(move_to_a_handle_at_every_step),
        ON_BOTH_BACKENDS(move_to_the_dependent_of_a_marked_key_at_every_step),
        ON_BOTH_BACKENDS(move_to_the_dependent_of_a_key_that_is_marked_last_at_every_step),
        ON_BOTH_BACKENDS(move_to_the_dependent_of_a_young_key_at_every_step),
        ON_EVERY_MACHINE(move_to_a_young_object_at_every_step),
        ON_EVERY_MACHINE(move_to_an_object_that_is_then_promoted_at_every_step),
        ON_EVERY_MACHINE(move_to_a_direct_object_by_plain_assignment_at_every_step),
        ON_EVERY_MACHINE(move_to_a_direct_object_once_it_is_listed_at_every_step),
        ON_EVERY_MACHINE(move_to_gen1_which_is_then_promoted_untraced_at_every_step),
        ON_EVERY_MACHINE(move_to_gen0_which_is_then_promoted_untraced_at_every_step),
        ON_EVERY_MACHINE(move_to_a_young_root_which_is_then_promoted_untraced_at_every_step),
        ON_EVERY_MACHINE(drop_and_read_back_from_a_weak_handle_at_every_step),
        ON_EVERY_MACHINE(copy_into_a_new_large_array_at_every_step),
        ON_EVERY_MACHINE(move_to_a_new_pinned_object_at_every_step),
        ON_EVERY_MACHINE(move_and_collect_with_the_program_stopped_at_every_step),
#ifndef __SANITIZE_THREAD__
        ON_EVERY_MACHINE(move_and_fork_at_every_step),
#endif
        ON_EVERY_MACHINE(what_was_dead_at_the_start_is_freed),
        ON_EVERY_MACHINE(a_resurrected_object_keeps_what_it_holds),
        ON_EVERY_MACHINE(large_objects_made_during_the_sweep_survive_it),
        ON_EVERY_MACHINE(sparse_regions_are_emptied_in_gen1_pauses),
        ON_EVERY_MACHINE(a_popular_object_stays_while_its_region_is_emptied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
