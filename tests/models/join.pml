/* The waking of a team, and the join that ends a phase: core/work/gang.c.
 *
 * A leader runs collections with any team of two members, which may wake however late. A member must run a
 * phase only while the leader is in gang_run, only once, and only if it is in this collection's team: one
 * that is not may be the member for whom the leader stands in. One that is engaged must arrive in the end,
 * though the leader wakes only the first. */
#include "futex.inc"

#define MEMBERS 2
#define COLLECTIONS 2
#define WOKEN_BY_LEADER 1
#ifdef FAULT_MEMBERS_WAKE_NOBODY
#define WOKEN_BY_MEMBER 0
#else
#define WOKEN_BY_MEMBER (MEMBERS + 1)
#endif

#define ORDER_REST 0
#define ORDER_WORK 1
#define ORDER_EXIT 2

#define INSIDE_MASK 3
#define PHASE_IS_OPEN 4
#define PHASE_UNIT 8
#define phase_number(attendance) ((attendance) / PHASE_UNIT)
#define has_new_phase(attendance) ((attendance) & PHASE_IS_OPEN && phase_number(attendance) != last_phase)

byte attendance, order[MEMBERS], sleepers[MEMBERS], unwoken[MEMBERS];
short unwoken_count;

/* Only for the assertions. */
bool is_in_team[MEMBERS], has_run_phase[MEMBERS], is_in_gang_run;

inline run_phase() {
    d_step {
        assert(is_in_gang_run && is_in_team[_pid] && !has_run_phase[_pid]);
        has_run_phase[_pid] = true
    }
    assert(is_in_gang_run)
}

inline take_part() {
#ifdef FAULT_STALE_ORDER_IS_TRUSTED
    run_phase()
#else
    if
    :: order[_pid] == ORDER_WORK -> run_phase()
    :: else
    fi
#endif
}

/* What the addition returns is judged in the same step, since nobody else can change it or last_phase. */
inline try_to_join() {
    if
    :: has_new_phase(attendance) ->
       if
#ifdef FAULT_FIRST_LOOK_IS_TRUSTED
       :: d_step { last_phase = phase_number(attendance); attendance++ }; take_part()
#else
       :: d_step { has_new_phase(attendance) -> last_phase = phase_number(attendance); attendance++ };
          take_part()
       :: d_step { !has_new_phase(attendance) -> attendance++ }
#endif
       fi;
       attendance--
    :: else ->
       /* Backs off. Polling in vain would hide a deadlock, so this waits until there is something to see. */
       order[_pid] != ORDER_WORK || has_new_phase(attendance) || (WOKEN_BY_MEMBER && unwoken_count > 0)
    fi
}

/* Only its own member sleeps on an order, so to wake one is to wake all. */
inline wake_some(most) {
    do
    :: atomic { woken == most || unwoken_count <= 0 -> woken = 0; break }
    :: woken < most && unwoken_count > 0 ->
       if
       :: atomic { unwoken_count <= 0 -> unwoken_count--; woken = 0; break }
       :: d_step { unwoken_count > 0 -> unwoken_count--; claim = unwoken_count }
       fi;
       claim = unwoken[claim];
       d_step { futex_wake_all(sleepers[claim]); claim = 0; woken++ }
    od;
    skip
}

active [MEMBERS] proctype member() {
    byte last_phase, woken, claim;
    do
    :: order[_pid] == ORDER_EXIT -> break
    :: order[_pid] == ORDER_REST ->
       futex_wait(order[_pid], ORDER_REST, sleepers[_pid]);
       wake_some(WOKEN_BY_MEMBER)
    :: order[_pid] == ORDER_WORK ->
       wake_some(WOKEN_BY_MEMBER);
       try_to_join()
    od
}

/* The team is the members from `first` to `last`. */
inline gang_engage() {
#ifdef FAULT_WAKES_ARE_OFFERED_EARLY
    unwoken_count = last - first + 1;
#endif
    for (i : first .. last) {
        d_step { is_in_team[i] = true; order[i] = ORDER_WORK }
        unwoken[last - i] = i
    }
#ifndef FAULT_WAKES_ARE_OFFERED_EARLY
    unwoken_count = last - first + 1;
#endif
    wake_some(WOKEN_BY_LEADER)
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
    :: true -> has_run_phase[last] /* a phase that lasts until the last to be woken has come */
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
    byte collection, phase, i, first, last, woken, claim;
    for (collection : 1 .. COLLECTIONS) {
        atomic {
            select (first : 0 .. MEMBERS - 1);
            select (last : first .. MEMBERS - 1)
        }
        gang_engage();
        for (phase : 1 .. collection) { /* two phases in each would double the states */
            gang_run()
        }
        for (i : first .. last) {
            d_step { order[i] = ORDER_REST; is_in_team[i] = false }
        }
        atomic { first = 0; last = 0; i = 0 }
    }
    for (i : 0 .. MEMBERS - 1) {
        order[i] = ORDER_EXIT;
        futex_wake_all(sleepers[i])
    }
}
