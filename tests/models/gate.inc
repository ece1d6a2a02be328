/* os/gate.c, for the models, of at most four processes. A process that uses it has the bytes `seen` and
 * `asleep`.
 *
 * Sleepers are woken one at a time and not two, so that two are enough to need a second round. The count of
 * openings wraps at OPENINGS, which the model defines. check.sh plants those faults that the model names. */
#define CLOSED 1
#define HAS_SLEEPERS 2
#define ONE_OPENING 4

byte gate, gate_sleepers;

#define gate_is_open (!(gate & CLOSED))
#define is_same_closing (seen & CLOSED && (seen | HAS_SLEEPERS) == asleep)
#define wake_if_asleep(id) gate_sleepers & 1 << id -> gate_sleepers = gate_sleepers & ~(1 << id)

inline gate_close(has_closed) {
    if
    :: gate_is_open -> d_step { has_closed = gate_is_open; gate = gate | CLOSED }
    :: else -> has_closed = false
    fi
}

inline wake_sleepers() {
    do
    :: atomic { gate_sleepers == 0 -> break }
    :: atomic {
           if
           :: wake_if_asleep(0)
           :: wake_if_asleep(1)
           :: wake_if_asleep(2)
           :: wake_if_asleep(3)
           fi
       }
       if
       :: gate_is_open
#ifdef FAULT_WAKING_ENDS_AT_A_CLOSED_GATE
       :: else -> break
#else
       :: else -> futex_wake_all(gate_sleepers); break
#endif
       fi
    od;
    skip
}

inline gate_open() {
#ifdef FAULT_OPENINGS_ARE_NOT_COUNTED
    seen = 0;
#else
    seen = (gate / ONE_OPENING + 1) % OPENINGS * ONE_OPENING;
#endif
    if
    :: d_step { !(gate & HAS_SLEEPERS) -> gate = seen; seen = 0 }
    :: d_step { gate & HAS_SLEEPERS -> gate = seen; seen = 0 };
#ifdef FAULT_OPENER_RELIES_ON_HELP
       futex_wake_one(gate_sleepers)
#else
       wake_sleepers()
#endif
    fi
}

/* A round of spinning changes nothing, so it is the same as not having looked. */
inline gate_await_opening() {
    d_step { seen = gate; asleep = seen | HAS_SLEEPERS }
    do
    :: atomic { !is_same_closing -> seen = 0; asleep = 0; break }
    :: atomic { is_same_closing && seen != asleep && gate != seen -> seen = 0 };
       seen = gate /* the compare-and-exchange has failed */
    :: d_step {
           is_same_closing && (seen == asleep || gate == seen);
#ifdef FAULT_SLEEPER_IS_NOT_ANNOUNCED
           asleep = seen;
#else
           gate = (seen == asleep -> gate : asleep);
#endif
           seen = 0
       }
       futex_wait(gate, asleep, gate_sleepers);
       if
       :: gate_is_open -> wake_sleepers()
       :: else
       fi;
       seen = gate
    od;
    skip
}

inline gate_pass() {
    do
    :: gate_is_open -> break
    :: else -> gate_await_opening()
    od
}
