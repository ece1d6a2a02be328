/* The collector's checks of itself: each planted fault must end the process, naming the rule that it broke.
 */
#include "core/collect/locking.h"
#include "core/collect/state.h"
#include "core/collect/young.h"
#include "core/heap/large.h"
#include "hosts/native/native.h"
#include "instance/timer_thread.h"
#include "tests/support/child.h"
#include "tests/support/watch.h"

#include <signal.h>
#include <sys/wait.h>

static void expect_abort(void (*body)(void **state), void **state, const char *diagnosis) {
    struct child_outcome child = run_in_child(body, state);
    assert_says(child.errors, diagnosis);
    assert_true(WIFSIGNALED(child.status) && WTERMSIG(child.status) == SIGABRT);
}

/* ---- Wrong counters ---- */

struct scene {
    struct space *space;
    struct region *old_region;
};

static void (*planted_fault)(struct scene);

static void collect_with_the_planted_fault(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    build_list(f, &f->roots[0], 1000);
    f->roots[1] = new_references(f, 100000);
    make_old(f);
    planted_fault((struct scene){space_of(f->heap), region_at(space_of(f->heap), address_of(f->roots[0]))});
    collect(f, 0, HARROW_COLLECT_FORCED);
}

#define FAULT(name, statement)                                                                               \
    static void name(struct scene scene) {                                                                   \
        statement;                                                                                           \
    }

FAULT(object_bytes_too_high, scene.space->totals.tallies[0].object_bytes[AREA_GEN2] += 8)
FAULT(footprint_too_high, scene.space->totals.tallies[0].footprint_bytes[AREA_LARGE] += 512)
FAULT(entered_bytes_too_high, scene.space->totals.entered_bytes[GEN2] += 8)
FAULT(reference_bytes_too_low, scene.space->totals.tallies[0].large_reference_bytes -= 512)
FAULT(one_user_too_many, granule_at(scene.space, region_start(scene.space, scene.old_region))->users++)
FAULT(one_granule_too_many, scene.space->account.granule_count++)
FAULT(one_spare_too_many, scene.space->nurseries[0].spare_count++)
FAULT(marked_bytes_with_no_cycle, scene.old_region->traced_bytes = 8)
/* The totals agree with the region, so only a count of the objects can tell. */
FAULT(live_bytes_too_high,
      (scene.old_region->live_bytes += 8, totals_enter(&scene.space->totals, AREA_GEN2, 8)))

static void verify_recounts_every_total(void **state) {
    static const struct {
        void (*plant)(struct scene);
        const char *diagnosis;
    } faults[] = {
        {object_bytes_too_high, "== counted.object_bytes[area]"},
        {footprint_too_high, "== counted.footprint_bytes[area]"},
        {entered_bytes_too_high, "kept->entered_bytes[generation] +"},
        {reference_bytes_too_low, "== counted.large_reference_bytes"},
        {one_user_too_many, "->users == users"},
        {one_granule_too_many, "granule_count =="},
        {one_spare_too_many, "in nursery_check"},
        {marked_bytes_with_no_cycle, "in region_check"},
        {live_bytes_too_high, "is counted as"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        planted_fault = faults[i].plant;
        expect_abort(collect_with_the_planted_fault, state, faults[i].diagnosis);
    }
}

static void leave_work_with_no_cycle(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    work_try_push(collector_of(f->heap)->cycle.marking.tracers[0].stack, 0);
    collect(f, 0, HARROW_COLLECT_FORCED);
}

static void the_cycle_must_agree_with_its_state(void **state) {
    expect_abort(leave_work_with_no_cycle, state, "in cycle_check");
}

/* ---- Wrong contexts ---- */

static void run_a_phase_with_the_program_running(void **state) {
    struct collector *collector = collector_of(fixture_start(state, "")->heap);
    collector_lock(collector);
    team_form(&collector->team, 1);
    collect_young(collector, GEN0, NULL);
}

static void plan_without_the_lock(void **state) {
    struct fixture *f = fixture_start(state, "");
    timer_thread_stop(&f->heap->instance); /* whose tick would hold it */
    collector_plan(collector_of(f->heap), &(struct request){0});
}

static void do_nothing(struct worker *worker, void *context) {
    (void)worker, (void)context;
}

static void start_another_phase(struct worker *worker, void *context) {
    team_run(worker->team, do_nothing, context);
}

static void lead_from_inside_a_phase(void **state) {
    struct team *team = &collector_of(fixture_start(state, "")->heap)->team;
    team_form(team, 1);
    team_run(team, start_another_phase, NULL);
}

static void every_build_checks_the_context(void **state) {
    expect_abort(run_a_phase_with_the_program_running, state, "is_paused");
    expect_abort(plan_without_the_lock, state, "in collector_plan");
    expect_abort(lead_from_inside_a_phase, state, "in team_run");
}

#if DEBUG_CHECKS
static void take_a_nursery_under_an_arena(void **state) {
    struct space *space = space_of(fixture_start(state, "")->heap);
    lock_acquire(&space->arenas[0].lock);
    nursery_release_spares(space, &space->nurseries[0]);
}

static void debug_builds_check_the_lock_order(void **state) {

    expect_abort(take_a_nursery_under_an_arena, state, "lock order");
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(verify_recounts_every_total),
        ON_BOTH_BACKENDS(the_cycle_must_agree_with_its_state),
        ON_BOTH_BACKENDS(every_build_checks_the_context),
#if DEBUG_CHECKS
        ON_BOTH_BACKENDS(debug_builds_check_the_lock_order),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
