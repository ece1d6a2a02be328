/* The join that ends a phase: core/work/gang.c.
 *
 * A leader runs collections with any team of two members, which may wake however late. A member must run a
 * phase only while the leader is in gang_run, only once, and only if it is in this collection's team: one that
 * is not may be the member for whom the leader stands in. One that is engaged must arrive in the end. */
#include "futex.inc"

#define MEMBERS 2
#define COLLECTIONS 2
#define PHASES_PER_COLLECTION 2

#define ORDER_REST 0
#define ORDER_WORK 1
#define ORDER_EXIT 2

#define INSIDE_MASK 3
#define PHASE_IS_OPEN 4
#define PHASE_UNIT 8
#define phase_number(attendance) ((attendance) / PHASE_UNIT)
#define may_join(attendance) ((attendance) & PHASE_IS_OPEN && phase_number(attendance) != last_phase)

byte attendance, order[MEMBERS], sleepers[MEMBERS];

/* Only for the assertions. */
bool is_in_team[MEMBERS], has_run_phase[MEMBERS], is_in_gang_run;

inline run_phase() {
    d_step {
        assert(is_in_gang_run && is_in_team[_pid] && !has_run_phase[_pid]);
        has_run_phase[_pid] = true
    }
    assert(is_in_gang_run)
}

inline try_to_join() {
    seen_attendance = attendance;
    if
    :: atomic { may_join(seen_attendance) && attendance == seen_attendance -> attendance++ };
#ifdef FAULT_STALE_ORDER_IS_TRUSTED
       run_phase();
#else
       if
       :: order[_pid] == ORDER_WORK -> run_phase()
       :: else
       fi;
#endif
       last_phase = phase_number(seen_attendance);
       attendance--
    :: !may_join(seen_attendance) || attendance != seen_attendance ->
       /* Backs off. Polling in vain would hide a deadlock, so this waits until there is something to see. */
       order[_pid] != ORDER_WORK || may_join(attendance)
    fi;
    seen_attendance = 0
}

active [MEMBERS] proctype member() {
    byte seen_attendance, last_phase;
    do
    :: order[_pid] == ORDER_EXIT -> break
    :: order[_pid] == ORDER_REST -> futex_wait(order[_pid], ORDER_REST, sleepers[_pid])
    :: order[_pid] == ORDER_WORK -> try_to_join()
    od
}

inline give_order(new_order) {
    order[i] = new_order;
    if
#ifdef FAULT_WORK_WAKES_NOBODY
    :: new_order == ORDER_EXIT -> futex_wake_all(sleepers[i])
#else
    :: new_order != ORDER_REST -> futex_wake_all(sleepers[i])
#endif
    :: else
    fi
}

inline gang_run() {
    d_step {
        is_in_gang_run = true;
        for (i : 0 .. MEMBERS - 1) {
            has_run_phase[i] = false
        }
    }
    attendance = attendance + PHASE_UNIT + PHASE_IS_OPEN;
    if
    :: skip
    :: is_in_team[0] -> has_run_phase[0] /* a phase that lasts until a member has come */
    fi;
#ifdef FAULT_CLOSES_AFTER_THE_WAIT
    !(attendance & INSIDE_MASK);
    attendance = attendance - PHASE_IS_OPEN;
#else
    attendance = attendance - PHASE_IS_OPEN;
    !(attendance & INSIDE_MASK);
#endif
    is_in_gang_run = false
}

active proctype leader() {
    byte collection, phase, i;
    for (collection : 1 .. COLLECTIONS) {
        for (i : 0 .. MEMBERS - 1) {
            if
            :: is_in_team[i] = true; give_order(ORDER_WORK)
            :: skip
            fi
        }
        for (phase : 1 .. PHASES_PER_COLLECTION) {
            gang_run()
        }
        for (i : 0 .. MEMBERS - 1) {
            if
            :: is_in_team[i] -> give_order(ORDER_REST); is_in_team[i] = false
            :: else
            fi
        }
    }
    for (i : 0 .. MEMBERS - 1) {
        give_order(ORDER_EXIT)
    }
}
