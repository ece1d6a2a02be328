/* Heaps that share a process, and with it the cache and the timer. */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "os/pages.h"
#include "tests/support/crowd.h"
#include "tests/support/process.h"

enum { COUNT = 20 };
/* ThreadSanitizer leaves too few addresses for so many heaps of the usual range. */
#define CROWDED (UNDER_SANITIZER ? "RegionRange=4GB" : "")

static size_t resident_bytes(const struct fixture *f) {
    return pages_resident_bytes((void *)space_of(f->heap)->map.base, MEGABYTES(64));
}

static void work_for_a_while(struct crowd *crowd) {
    for (size_t i = 0; i < crowd->count; i++) {
        struct fixture *member = crowd_enter(crowd, i);
        build_list(member, &member->roots[1], 1000);
        make_garbage(member, MEGABYTES(10));
        crowd_leave(member);
    }
}

static void they_share_the_cache_and_shrink_when_idle(void **state) {
    struct crowd *crowd = crowd_start(state, COUNT, CROWDED);
    work_for_a_while(crowd);
    for (size_t i = 0; i < COUNT; i++) {
        assert_in_range(fixture_stats(&crowd->members[i]).budget_bytes[0], KILOBYTES(256), MEGABYTES(2));
        assert_true(resident_bytes(&crowd->members[i]) > KILOBYTES(900));
    }
    sleep_ns(5 * (uint64_t)NS_PER_S);
    for (size_t i = 0; i < COUNT; i++) {
        assert_in_range(resident_bytes(&crowd->members[i]), 0, KILOBYTES(100));
        assert_true(list_is_intact(crowd->members[i].roots[1], 1000));
    }
    crowd_finish(crowd);
}

/* One's collection lock is never released, and the thread of half of the rest never reaches a safepoint. */
static void stuck_heaps_do_not_keep_the_timer_from_the_others(void **state) {
    struct crowd *crowd = crowd_start(state, COUNT, CROWDED);
    work_for_a_while(crowd);
    struct collector *locked = collector_of(crowd->members[COUNT - 1].heap);
    collector_lock(locked);
    for (size_t i = COUNT / 2; i < COUNT - 1; i++)
        crowd_enter(crowd, i);
    sleep_ns(5 * (uint64_t)NS_PER_S);
    collector_unlock(locked);
    for (size_t i = COUNT / 2; i < COUNT - 1; i++)
        crowd_leave(&crowd->members[i]);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(fixture_stats(&crowd->members[i]).collections[2], i < COUNT / 2);
    sleep_ns(3 * (uint64_t)NS_PER_S);
    assert_int_equal(fixture_stats(&crowd->members[COUNT / 2]).collections[2], 1);
    crowd_finish(crowd);
}

static bool has_finalizer_thread(harrow_heap *heap) {
    lock_acquire(&heap->finalizer.start_lock);
    bool is_started = heap->finalizer.is_started;
    lock_release(&heap->finalizer.start_lock);
    return is_started;
}

static unsigned running_workers(struct fixture *f) {
    struct collector *collector = collector_of(f->heap);
    harrow_blocking_begin(f->thread);
    collector_lock(collector);
    unsigned count = collector->team.gang.running_count;
    collector_unlock(collector);
    harrow_blocking_end(f->thread);
    return count;
}

static void a_small_heap_has_its_own_threads_only_while_they_have_work(void **state) {
    struct crowd *crowd = crowd_start(state, 2, "Verify=true");
    assert_true(has_finalizer_thread(crowd->members[0].heap)); /* it was alone at first */
    sleep_ns(5 * (uint64_t)NS_PER_S);
    struct fixture *f = crowd_enter(crowd, 0);
    const harrow_type *type = ((harrow_object *)f->roots[0])->type;
    const struct gang *gang = &collector_of(f->heap)->team.gang;
    for (unsigned round = 1; round <= 2; round++) {
        assert_false(has_finalizer_thread(f->heap) || running_workers(f));
        assert_non_null(harrow_new(f->thread, type));
        collect(f, 2, HARROW_COLLECT_FORCED);
        harrow_wait_for_finalizers(f->thread);
        assert_int_equal(load_ordered(&crowd->finalized_count), round);
        assert_int_equal(running_workers(f), gang->count);
        crowd_leave(f);
        sleep_ns(5 * (uint64_t)NS_PER_S);
        crowd_enter(crowd, 0);
    }
    f->roots[1] = new_bytes(f, MEGABYTES(6));
    crowd_leave(f);
    sleep_ns(5 * (uint64_t)NS_PER_S);
    assert_true(has_finalizer_thread(f->heap));
    crowd_finish(crowd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(they_share_the_cache_and_shrink_when_idle),
        ON_WORKSTATION(stuck_heaps_do_not_keep_the_timer_from_the_others),
        ON_BOTH_BACKENDS(a_small_heap_has_its_own_threads_only_while_they_have_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
