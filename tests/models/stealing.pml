/* How a trace ends: trace_run in core/trace/trace.c, on stealing.c and work_stack.c in core/work/.
 *
 * Work is counted and not named. Any worker may start with roots that it gathered earlier, one with a packet
 * that a cycle left, and each helper may join a phase late or miss it. A worker may leave only when no worker
 * that has begun holds anything, in its stack or its packet; and when the trace returns, every object must
 * have been scanned once. There is no deadline, and a packet is taken whole. join.pml has the join in
 * full. */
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

#define holds_nothing(worker) (!has_begun[worker] || (packet[worker] == 0 && stack[worker] == 0))
#define neighbour(distance) ((_pid + (distance)) % WORKERS)
#define is_on_offer(worker) (packet[worker] > 0 && !packet_lock[worker])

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

inline take(from) {
    d_step { assert(stack[_pid] == 0); stack[_pid] = packet[from]; packet[from] = 0 }
}

/* The stack is empty before, and says afterwards whether anything was taken. */
inline work_take_back() {
    if
    :: packet[_pid] == 0
    :: else ->
       atomic { !packet_lock[_pid] -> packet_lock[_pid] = true }
       take(_pid);
       packet_lock[_pid] = false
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

/* One turn of lock_nearest_packet and, if that finds a victim, the rest of steal_or_finish, whose loop it
 * leaves. The look at the lock is left out: it only saves a try that would fail. */
inline try_to_steal(victim) {
    if
    :: packet[victim] == 0
    :: else ->
       if
       :: packet_lock[victim]
       :: atomic { !packet_lock[victim] -> packet_lock[victim] = true };
          if
#ifdef FAULT_PACKET_IS_NOT_SEEN_UNDER_THE_LOCK
          :: true ->
#else
          :: d_step { packet[victim] == 0 -> packet_lock[victim] = false }
          :: packet[victim] > 0 ->
#endif
#ifdef FAULT_THIEF_IS_COUNTED_LATE
             take(victim);
             busy_workers++;
#else
             busy_workers++;
             take(victim);
#endif
             packet_lock[victim] = false;
             break
          fi
       fi
    fi
}

/* The search begins at the worker's own packet, which is empty and which nobody else fills. */
inline steal_or_finish() {
    busy_workers--;
    do
    :: try_to_steal(neighbour(1));
       try_to_steal(neighbour(2));
       if
       :: atomic { busy_workers == 0 -> assert(holds_nothing(0) && holds_nothing(1) && holds_nothing(2)) };
          break
       /* Backs off. Polling in vain would hide a deadlock, so this waits until there is something to see. */
       :: busy_workers != 0 -> busy_workers == 0 || is_on_offer(neighbour(1)) || is_on_offer(neighbour(2))
       fi
    od
}

inline steal_begin() {
    assert(busy_workers == 0);
    d_step { busy_workers = 1; has_begun[LEADER] = true }
}

/* Entered busy. */
inline trace_phase() {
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
       work_take_back();
#endif
       if
       :: stack[_pid] == 0 -> steal_or_finish()
       :: else
       fi;
       if
       :: stack[_pid] == 0 -> break
       :: else
       fi
    od;
    has_begun[_pid] = false
}

inline run_phase() {
#ifndef FAULT_LEADER_IS_COUNTED_LATE
    steal_begin();
#endif
    d_step { has_joined[1] = false; has_joined[2] = false; phase_is_open = true }
#ifdef FAULT_LEADER_IS_COUNTED_LATE
    steal_begin();
#endif
    trace_phase();
    phase_is_open = false;
    inside == 0
}

inline adopt(from) {
    d_step { stack[from] > 0 -> assert(stack[LEADER] == 0); stack[LEADER] = stack[from]; stack[from] = 0 }
}

active proctype leader() {
    atomic {
        if
        :: reached++; packet[WORKERS - 1]++
        :: skip
        fi;
        do
        :: reach(0)
        :: reach(1)
        :: reach(2)
        :: break
        od
    }
    do
    :: run_phase();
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
       if /* steal_join */
       :: d_step { busy_workers > 0 -> busy_workers++; has_begun[_pid] = true }; trace_phase()
       :: d_step { busy_workers == 0 -> busy_workers++ }; busy_workers--
       fi;
       inside--
    :: is_over -> break
    od
}
