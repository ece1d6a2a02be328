/* How a trace ends: trace_run in core/trace/trace.c, on the stacks and packets of core/work/work_stack.c.
 *
 * Work is counted and not named. Any worker may start with roots that it gathered earlier, and each helper may
 * join a phase late or miss it. A worker may leave only when no packet, and no stack of a worker that has begun,
 * holds anything; and when the trace returns, every object must have been scanned once. join.pml has the join
 * in full. */
#define WORKERS 3
#define LEADER 0
#define OBJECTS 4

byte stack[WORKERS], packet[WORKERS], busy_workers;
bool packet_lock[WORKERS];
bool is_seeding = true, has_seed_task = true;

bool phase_is_open, is_over, has_joined[WORKERS];
byte inside;

/* Only for the assertions, and to keep the graph finite. */
byte reached, scanned;
bool has_begun[WORKERS];

#define holds_nothing(worker) (packet[worker] == 0 && (stack[worker] == 0 || !has_begun[worker]))
#define neighbour(distance) ((_pid + (distance)) % WORKERS)

inline reach(worker) {
    reached < OBJECTS -> reached++; stack[worker]++
}

inline work_share() {
    stack[_pid] >= 2 && packet[_pid] == 0;
    if
    :: atomic { !packet_lock[_pid] -> packet_lock[_pid] = true };
       d_step {
           assert(packet[_pid] == 0);
           packet[_pid] = stack[_pid] / 2;
           stack[_pid] = stack[_pid] - packet[_pid]
       }
       packet_lock[_pid] = false
    :: packet_lock[_pid]
    fi
}

/* The stack is empty before, and says afterwards whether anything was taken. */
inline work_take(from) {
    if
    :: packet[from] == 0
    :: else ->
       atomic { !packet_lock[from] -> packet_lock[from] = true }
       d_step { assert(stack[_pid] == 0); stack[_pid] = packet[from]; packet[from] = 0 }
       packet_lock[from] = false
    fi
}

inline drain() {
    do
    :: stack[_pid] == 0 -> break
    :: work_share()
    :: atomic {
           stack[_pid] > 0 -> scanned++;
           do
           :: reach(_pid)
           :: break
           od;
           stack[_pid]--
       }
    od
}

inline try_to_steal(victim) {
#ifdef FAULT_THIEF_IS_COUNTED_LATE
    work_take(victim);
    busy_workers++;
#else
    busy_workers++;
    work_take(victim);
#endif
    if
    :: stack[_pid] > 0 -> break
    :: else -> busy_workers--
    fi
}

inline wait_for_work() {
    busy_workers--;
    do
    :: if
       :: packet[neighbour(1)] > 0 -> try_to_steal(neighbour(1))
       :: else ->
          if
          :: packet[neighbour(2)] > 0 -> try_to_steal(neighbour(2))
          :: else
          fi
       fi;
       if
       :: atomic { busy_workers == 0 -> assert(holds_nothing(0) && holds_nothing(1) && holds_nothing(2)) };
          break
       /* Backs off. Polling in vain would hide a deadlock, so this waits until there is something to see. */
       :: busy_workers != 0 -> busy_workers == 0 || packet[neighbour(1)] > 0 || packet[neighbour(2)] > 0
       fi
    od
}

inline trace_phase() {
    d_step { busy_workers++; has_begun[_pid] = true }
    atomic {
        if
        :: is_seeding && has_seed_task ->
           has_seed_task = false;
           if
           :: reach(_pid)
           :: skip
           fi
        :: else
        fi
    }
    do
    :: drain();
#ifndef FAULT_OWN_SHELF_IS_FORGOTTEN
       work_take(_pid);
#endif
       if
       :: stack[_pid] == 0 -> wait_for_work()
       :: else
       fi;
       if
       :: stack[_pid] == 0 -> break
       :: else
       fi
    od;
    has_begun[_pid] = false
}

inline team_run() {
    d_step { has_joined[1] = false; has_joined[2] = false; phase_is_open = true }
    trace_phase();
    phase_is_open = false;
    inside == 0
}

inline adopt(from) {
    d_step { stack[from] > 0 -> assert(stack[LEADER] == 0); stack[LEADER] = stack[from]; stack[from] = 0 }
}

active proctype leader() {
    atomic {
        do
        :: reach(0)
        :: reach(1)
        :: reach(2)
        :: break
        od
    }
    do
    :: team_run();
       is_seeding = false;
       if
#ifdef FAULT_STRANDED_WORK_IS_LEFT
       :: break
#else
       :: adopt(1)
       :: adopt(2)
       :: stack[1] == 0 && stack[2] == 0 -> break
#endif
       fi
    od;
    assert(scanned == reached && !has_seed_task && busy_workers == 0);
    is_over = true
}

active [WORKERS - 1] proctype helper() {
    do
    :: atomic { phase_is_open && !has_joined[_pid] -> has_joined[_pid] = true; inside++ };
       trace_phase();
       inside--
    :: is_over -> break
    od
}
