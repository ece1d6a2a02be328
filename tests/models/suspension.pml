/* Stopping the program's threads: hosts/native/threads.c, on os/gate.c and os/lock.c.
 *
 * Two threads attach, run, block and detach in any order, and a collector stops them any number of times,
 * giving up or not. No thread may run in a pause, the collector may look only at attached threads, and all
 * must be able to finish. Memory is sequentially consistent, as the code asks for where it matters.
 *
 * Of the faults in gate.inc, this finds FAULT_SLEEPER_IS_NOT_ANNOUNCED. */
#define THREADS 2
#define OPENINGS 2

#include "futex.inc"
#include "gate.inc"

#define FREE 0
#define HELD 1
#define HELD_WITH_SLEEPERS 2

byte thread_lock, lock_sleepers;
bool is_attached[THREADS], is_running[THREADS], stop_requested[THREADS];
bool is_paused;

/* ---- os/lock.c ---- */

inline lock_acquire() {
    if
    :: atomic { thread_lock == FREE -> thread_lock = HELD }
    :: do /* done with spinning */
       :: atomic { thread_lock == FREE -> thread_lock = HELD_WITH_SLEEPERS }; break
       :: atomic { thread_lock != FREE -> thread_lock = HELD_WITH_SLEEPERS };
          futex_wait(thread_lock, HELD_WITH_SLEEPERS, lock_sleepers)
       od
    fi;
    skip
}

inline lock_release() {
    if
    :: atomic { thread_lock == HELD -> thread_lock = FREE }
    :: atomic { thread_lock == HELD_WITH_SLEEPERS -> thread_lock = FREE }; futex_wake_one(lock_sleepers)
    fi
}

/* ---- The thread's side ---- */

inline blocking_begin() {
    is_running[_pid] = false
}

inline blocking_end() {
    do
    :: gate_pass();
#ifdef FAULT_LOAD_OVERTAKES_STORE
       if
       :: !stop_requested[_pid] -> is_running[_pid] = true; break
       :: else
       fi
#else
       is_running[_pid] = true;
       if
       :: !stop_requested[_pid] -> break
       :: else -> is_running[_pid] = false
       fi
#endif
    od
}

inline attach() {
    is_running[_pid] = true;
    stop_requested[_pid] = false;
#ifdef FAULT_ATTACH_TAKES_NO_LOCK
    is_attached[_pid] = true
#else
    lock_acquire();
    is_attached[_pid] = true;
    lock_release()
#endif
}

inline detach() {
#ifndef FAULT_DETACH_WAITS_WHILE_RUNNING
    blocking_begin();
#endif
    lock_acquire();
    is_attached[_pid] = false;
    lock_release()
}

active [THREADS] proctype thread() {
    byte seen, asleep;
    do
    :: attach();
       do
       :: assert(!is_paused) /* uses the heap */
       :: blocking_begin(); blocking_end() /* a safepoint is the same */
       :: break
       od;
       detach()
    :: break
    od
}

/* ---- The collector's side ---- */

inline request_stop(value) {
    for (i : 0 .. THREADS - 1) {
        if
        :: is_attached[i] -> stop_requested[i] = value
        :: else
        fi
    }
}

/* One that is attached itself collects while blocked, and is then like any blocked thread. */
active proctype collector() {
    byte i, seen;
    bool is_patient, has_closed;
    do
    :: if
       :: is_patient = true
       :: is_patient = false
       fi;
       lock_acquire();
       gate_close(has_closed);
       d_step { assert(has_closed); has_closed = false }
       request_stop(true);
       for (i : 0 .. THREADS - 1) {
           if
           :: is_attached[i] ->
              if
              :: !is_running[i] -> assert(is_attached[i])
#ifdef FAULT_IMPATIENT_STOP_GOES_ON
              :: is_running[i] && !is_patient
#else
              :: is_running[i] && !is_patient -> goto resume
#endif
              fi
           :: else
           fi
       }
       is_paused = true;
       is_paused = false;
resume:
       request_stop(false);
       gate_open();
       lock_release()
    :: break
    od
}
