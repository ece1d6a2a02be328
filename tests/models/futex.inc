/* The kernel's futex, for the models. `sleepers` has a bit for each process that sleeps on the word.
 *
 * A wait may return spuriously but need not, so a lost wake-up shows as a process that never ends. */

inline futex_wait(word, value, sleepers) {
    atomic {
        if
        :: word == value -> sleepers = sleepers | 1 << _pid
        :: skip
        fi
    }
    !(sleepers & 1 << _pid)
}

inline futex_wake_all(sleepers) {
    sleepers = 0
}

/* The lowest sleeper or the highest, which for two is any. */
inline futex_wake_one(sleepers) {
    atomic {
        if
        :: sleepers = sleepers & (sleepers - 1)
        :: sleepers & (sleepers - 1) -> sleepers = sleepers & -sleepers
        fi
    }
}
