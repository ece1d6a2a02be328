/* Which objects move and when, and what keeps them until which collection. */
#include "tests/support/watch.h"

static const char settings[] = "Verify=true Gen0Size=32MB Gen2Size=64MB";

static void assert_freed_only_by_gen2(struct fixture *f, const harrow_handle *watched) {
    for (int generation = 0; generation <= 2; generation++) {
        assert_non_null(harrow_handle_get(watched));
        collect(f, generation, HARROW_COLLECT_FORCED);
    }
    assert_null(harrow_handle_get(watched));
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void an_old_object_keeps_a_new_one_even_when_dead(void **state) {
    struct fixture *f = fixture_start(state, settings);
    f->roots[0] = new_node(f, 2);
    make_old(f);
    struct node *young = new_node(f, 1), *old = f->roots[0];
    harrow_handle *watched = watch(f, young);
    harrow_store(f->thread, &old->left, young);
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_true(list_is_intact(old, 2));
    assert_int_equal(harrow_generation_of(f->thread, old->left), 1);
    f->roots[0] = NULL;
    collect(f, 1, HARROW_COLLECT_FORCED);
    assert_int_equal(harrow_generation_of(f->thread, harrow_handle_get(watched)), 2);
    assert_freed_only_by_gen2(f, watched);
}

static void a_dead_large_object_is_freed_only_by_gen2(void **state) {
    struct fixture *f = fixture_start(state, settings);
    assert_freed_only_by_gen2(f, watch(f, new_bytes(f, KILOBYTES(100))));
}

static void large_objects_cause_only_gen2_collections(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen2Size=2MB Concurrent=false");
    for (int i = 0; i < 300; i++)
        new_bytes(f, KILOBYTES(100));
    harrow_stats stats = fixture_stats(f);
    assert_true(stats.collections[2] > 0);
    assert_int_equal(stats.collections[0], stats.collections[2]);
}

/* Roots a large object that lies behind a dead one. */
static void *strand_large_object(struct fixture *f) {
    new_bytes(f, MEGABYTES(8));
    return f->roots[0] = new_bytes(f, KILOBYTES(100));
}

static void conserving_memory_moves_no_large_object(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen2Size=64MB ConserveMemory=9");
    void *born_at = strand_large_object(f);
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    assert_ptr_equal(f->roots[0], born_at);
}

static void large_compaction_waits_for_gen2_and_happens_once(void **state) {
    struct fixture *f = fixture_start(state, settings);
    void *born_at = strand_large_object(f);
    harrow_compact_large_once(f->heap);
    collect(f, 1, HARROW_COLLECT_FORCED);
    assert_true(harrow_large_compaction_is_pending(f->heap));
    assert_ptr_equal(f->roots[0], born_at);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_false(harrow_large_compaction_is_pending(f->heap));
    assert_ptr_not_equal(f->roots[0], born_at);

    born_at = strand_large_object(f);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_ptr_equal(f->roots[0], born_at);
}

static void the_pinned_space_is_old_never_moves_and_holds_references(void **state) {
    static const size_t lengths[] = {1, 20000};
    struct fixture *f = fixture_start(state, settings);
    const harrow_type *type = harrow_reference_array_type(f->heap);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        assert_non_null(harrow_new_pinned_array(f->thread, type, 8 * lengths[i]));
        void *born_at = f->roots[0] = harrow_new_pinned_array(f->thread, type, lengths[i]);
        assert_int_equal(harrow_generation_of(f->thread, born_at), 2);
        struct node **slot = harrow_elements(born_at);
        harrow_store(f->thread, slot, new_node(f, 1));
        collect(f, 0, HARROW_COLLECT_FORCED);
        harrow_compact_large_once(f->heap);
        collect(f, 2, HARROW_COLLECT_COMPACTING);
        collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
        assert_ptr_equal(f->roots[0], born_at);
        assert_true(list_is_intact(*slot, 1));
        f->roots[0] = NULL;
        assert_freed_only_by_gen2(f, watch(f, born_at));
    }
}

/* Returns how many survivors do not directly follow the one allocated before them. */
static size_t breaks_after_compacting(void **state, size_t survivors) {
    struct fixture *f = fixture_start(state, settings);
    for (size_t value = 1; value <= survivors; value++) {
        make_garbage(f, NODE_BYTES);
        struct node *node = new_node(f, value);
        node->left = f->roots[0];
        f->roots[0] = node;
    }
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    assert_true(list_is_intact(f->roots[0], survivors));
    size_t breaks = 0;
    for (const struct node *node = f->roots[0]; node->left; node = node->left)
        breaks += (uintptr_t)node != (uintptr_t)node->left + NODE_BYTES;
    return breaks;
}

static void compaction_packs_survivors_in_long_runs_of_allocation_order(void **state) {
    assert_in_range(breaks_after_compacting(state, 1000), 0, 1);
    assert_in_range(breaks_after_compacting(state, 100000), 0, 100);
}

static bool last_collection_compacted(struct fixture *f) {
    harrow_collection_info info = {.size = sizeof info};
    assert_true(harrow_get_last_collection(f->heap, HARROW_COLLECTION_ANY, &info));
    return info.compacted;
}

static void when_all_is_live_only_a_compacting_collection_compacts(void **state) {
    struct fixture *f = fixture_start(state, settings);
    build_list(f, &f->roots[0], 50000);
    make_old(f);
    const void *head = f->roots[0];
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_false(last_collection_compacted(f));
    assert_ptr_equal(f->roots[0], head);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    assert_true(last_collection_compacted(f));
}

static void an_identity_hash_stays_with_an_object_that_moves(void **state) {
    struct fixture *f = fixture_start(state, settings);
    void *born_at[] = {strand_large_object(f), f->roots[1] = new_node(f, 1)};
    uint32_t hashes[] = {harrow_identity_hash(f->thread, born_at[0]),
                         harrow_identity_hash(f->thread, born_at[1])};
    assert_true(hashes[0] && hashes[1] && hashes[0] != hashes[1]);
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, generation == 2 ? HARROW_COLLECT_AGGRESSIVE : HARROW_COLLECT_COMPACTING);
        for (size_t i = 0; i < COUNT_OF(hashes); i++)
            assert_int_equal(harrow_identity_hash(f->thread, f->roots[i]), hashes[i]);
        assert_true(generation > 0 || f->roots[1] != born_at[1]);
    }
    assert_ptr_not_equal(f->roots[0], born_at[0]);
}

static void what_is_outside_the_heap_has_no_generation(void **state) {
    struct fixture *f = fixture_start(state, "");
    assert_int_equal(harrow_generation_of(f->thread, "a literal"), -1);
    assert_int_equal(harrow_generation_of(f->thread, NULL), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(an_old_object_keeps_a_new_one_even_when_dead),
        ON_BOTH_BACKENDS(a_dead_large_object_is_freed_only_by_gen2),
        ON_BOTH_BACKENDS(large_objects_cause_only_gen2_collections),
        ON_BOTH_BACKENDS(conserving_memory_moves_no_large_object),
        ON_BOTH_BACKENDS(large_compaction_waits_for_gen2_and_happens_once),
        ON_BOTH_BACKENDS(the_pinned_space_is_old_never_moves_and_holds_references),
        ON_BOTH_BACKENDS(compaction_packs_survivors_in_long_runs_of_allocation_order),
        ON_BOTH_BACKENDS(when_all_is_live_only_a_compacting_collection_compacts),
        ON_BOTH_BACKENDS(an_identity_hash_stays_with_an_object_that_moves),
        ON_WORKSTATION(what_is_outside_the_heap_has_no_generation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
