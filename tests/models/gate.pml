/* A gate that may close again while its sleepers are being woken: renew_budget in instance/allocate.c, on
 * os/gate.c. In suspension.pml a lock rules that out.
 *
 * Four threads each meet a spent budget. Only one at a time may renew it, and whoever sleeps through a
 * renewal must go on without waiting for the next. The collection lock is left out, since it only orders the
 * openers.
 *
 * Of the faults in gate.inc, this finds FAULT_OPENINGS_ARE_NOT_COUNTED, FAULT_OPENER_RELIES_ON_HELP and
 * FAULT_WAKING_ENDS_AT_A_CLOSED_GATE. */
#define THREADS 4
#define OPENINGS (THREADS + 1)

#include "futex.inc"
#include "gate.inc"

/* Only for the assertions. The second has a bit for each thread that slept through a renewal and still
 * waits. */
bool is_renewing;
byte overdue;

active [THREADS] proctype thread() {
    byte seen, asleep;
    bool has_closed;
    gate_close(has_closed);
    if
    :: d_step { has_closed -> assert(!is_renewing); is_renewing = true; has_closed = false };
       atomic {
           if
           :: skip
           :: overdue -> overdue == 0 /* a renewal that lasts until they have gone */
           fi;
           overdue = overdue | gate_sleepers;
           is_renewing = false
       }
       gate_open()
    :: else ->
       gate_await_opening();
       overdue = overdue & ~(1 << _pid)
    fi
}
