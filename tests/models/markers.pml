/* The markers' gate, and how a stage ends: core/work/markers.c, core/background/steps.c, and cycle_turns.c
 * and assist.c in core/collect/.
 *
 * The program starts a cycle of one stage, may pause it again, and may assist and then never come back. No
 * step may run in a pause or while the stage is ended; the stage must end, and only when every object that
 * was reached has been scanned. Work is counted and not named. stealing.pml has the packets' locks. */
#include "futex.inc"

#define MARKERS 2
#define TRACERS 2
#define OBJECTS 3

#define FREE_AND_EMPTY 0
#define FREE_WITH_WORK 1
#define CLAIMED 2

#define WORKED 1
#define LEFT_SPARE_WORK 2
#define FOUND_NO_WORK 3
#define STAGE_SEEMS_OVER 4
#define GATE_CLOSED 5
#define NO_CYCLE 6

bool gate_is_closed, collection_lock, is_marking, has_task, must_stop;
byte inside, wakeups, sleepers, claim[TRACERS], stack[TRACERS], packet[TRACERS];

/* Only for the assertions, and to keep the graph finite. */
byte reached, scanned, stepping;

#define home (_pid % TRACERS)
#define other(index) (1 - (index))
#define claim_for(index) (stack[index] > 0 -> FREE_WITH_WORK : FREE_AND_EMPTY)
#define stacks_are_empty (stack[0] + stack[1] == 0)
#define packets_are_empty (packet[0] + packet[1] == 0)

#ifdef FAULT_PACKETS_ARE_OVERLOOKED
#define steps_are_exhausted (stacks_are_empty && !has_task)
#else
#define steps_are_exhausted (stacks_are_empty && packets_are_empty && !has_task)
#endif

inline reach_some(index) {
    do
    :: reached < OBJECTS -> reached++; stack[index]++
    :: break
    od
}

/* ---- A step ---- */

/* `tracer` stays TRACERS if there is none to be had. */
inline try_to_claim(index, wanted) {
    d_step {
        if
        :: tracer == TRACERS && claim[index] == wanted -> claim[index] = CLAIMED; tracer = index
        :: else
        fi
    }
}

inline steal_from(victim) {
    d_step { stack[tracer] = packet[victim]; packet[victim] = 0 }
}

inline mark_and_share() {
    atomic {
        if
        :: stack[tracer] > 0 -> stack[tracer]--; scanned++; reach_some(tracer)
        :: else
        fi;
        if
        :: stack[tracer] >= 2 && packet[tracer] == 0 -> stack[tracer]--; packet[tracer]++
        :: else
        fi;
        result = (packet[tracer] > 0 || has_task -> LEFT_SPARE_WORK : WORKED)
    }
}

inline mark() {
    if
    :: stack[tracer] == 0 && packet[tracer] > 0 -> steal_from(tracer)
    :: stack[tracer] == 0 && packet[tracer] == 0 && packet[other(tracer)] > 0 -> steal_from(other(tracer))
    :: else
    fi;
    if
    :: stack[tracer] > 0 -> mark_and_share()
    :: atomic { stack[tracer] == 0 && has_task -> has_task = false };
       atomic { reach_some(tracer); mark_and_share() }
    :: else
    fi
}

inline step_inside_gate() {
    d_step { stepping++; result = FOUND_NO_WORK; tracer = TRACERS }
    try_to_claim(home, FREE_WITH_WORK);
    try_to_claim(other(home), FREE_WITH_WORK);
    try_to_claim(home, FREE_AND_EMPTY);
    try_to_claim(other(home), FREE_AND_EMPTY);
    if
    :: tracer < TRACERS -> mark(); d_step { claim[tracer] = claim_for(tracer); tracer = 0 }
    :: else
    fi;
    d_step {
        stepping--;
        inside--;
        tracer = 0;
        result = (result == FOUND_NO_WORK && inside == 0 -> STAGE_SEEMS_OVER : result)
    }
}

/* The first look at the gate is left out: it only saves what the second would undo. */
inline steps_take_one() {
    if
    :: atomic { !is_marking -> result = NO_CYCLE }
    :: is_marking ->
#ifdef FAULT_LOOKS_BEFORE_IT_IS_COUNTED
       if
       :: gate_is_closed -> result = GATE_CLOSED
       :: else -> inside++; step_inside_gate()
       fi
#else
       inside++;
       if
       :: gate_is_closed -> d_step { inside--; result = GATE_CLOSED }
       :: else -> step_inside_gate()
       fi
#endif
    fi
}

/* ---- Under the collection lock ---- */

inline lock_and_close_gate() {
    atomic { !collection_lock -> collection_lock = true; gate_is_closed = true }
}

inline open_gate_and_unlock() {
    d_step { gate_is_closed = false; collection_lock = false }
}

inline end_stage() {
    lock_and_close_gate();
    if
    :: inside > 0 /* it did not empty soon */
#ifdef FAULT_LAST_TO_LEAVE_IS_TRUSTED
    :: true ->
#else
    :: inside == 0 ->
#endif
       d_step {
           /* Work on a tracer that seems empty might never be found. */
           assert(stepping == 0 && claim[0] == claim_for(0) && claim[1] == claim_for(1));
           if
           :: steps_are_exhausted -> assert(scanned == reached); is_marking = false
           :: else
           fi
       }
    fi;
    open_gate_and_unlock()
}

/* The first pause shades the roots, and a later one what young survivors refer to. */
inline pause(is_first) {
    lock_and_close_gate();
#ifndef FAULT_PAUSE_DOES_NOT_WAIT
    inside == 0;
#endif
    atomic {
        assert(stepping == 0);
        if
        :: is_first -> is_marking = true; has_task = true
        :: else
        fi;
        if
        :: is_marking -> reach_some(0)
        :: is_marking -> reach_some(1)
        :: else
        fi;
#ifndef FAULT_CLAIMS_OUTLAST_A_PAUSE
        claim[0] = claim_for(0);
        claim[1] = claim_for(1)
#endif
    }
    open_gate_and_unlock()
}

/* ---- The threads ---- */

inline markers_wake_all() {
    wakeups++;
    futex_wake_all(sleepers)
}

active [MARKERS] proctype marker() {
    byte seen_wakeups, result, tracer;
    do
    :: d_step { seen_wakeups = wakeups; result = 0 }
       if
       :: must_stop -> break
       :: else
       fi;
       steps_take_one();
#ifdef FAULT_WAKEUPS_ARE_READ_AFTER_THE_TURN
       seen_wakeups = wakeups;
#endif
       if
       :: result == WORKED || result == LEFT_SPARE_WORK /* on a busy processor it wakes nobody */
       :: result == LEFT_SPARE_WORK -> futex_wake_one(sleepers)
       :: result == STAGE_SEEMS_OVER -> end_stage()
       :: result == GATE_CLOSED -> !gate_is_closed
#ifndef FAULT_NOBODY_LOOKS_AGAIN
       /* Polling in vain would hide a deadlock, so this waits until there is something to see. */
       :: result == FOUND_NO_WORK && _pid == 0 -> inside == 0 || !steps_are_exhausted
#endif
       :: else -> futex_wait(wakeups, seen_wakeups, sleepers)
       fi
    od
}

inline assist() {
    steps_take_one();
    if
    :: result == STAGE_SEEMS_OVER -> end_stage()
    :: skip /* if the stage seems over, it is too soon for the cycle's next pause */
    fi;
    result = 0
}

active proctype program() {
    byte result, tracer;
    pause(true);
    markers_wake_all();
    if
    :: pause(false)
    :: assist()
    :: skip
    fi;
    !is_marking;
    must_stop = true;
    markers_wake_all()
}
