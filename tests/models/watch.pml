/* The write watch: the barriers of both hosts, core/background/watch.c, and the pause that reads it last.
 *
 * The program stores two old objects, one after the other, in one slot of gen2. It has each in a root only
 * for a while. Meanwhile one marker scans the slot's holder, and another makes passes over the written pages.
 * After the final pause, whatever the slot or the root refers to must be marked. Logging for compaction is
 * the same with tracked regions: whatever the slot refers to must be in the log.
 *
 * The program's stores and the holder's mark wait in buffers, one for each address. So they can be overtaken
 * by later loads, as on x86-64, and by later stores, as on aarch64. */
#define VALUES 2
#define PASSES 2

bool is_dotnet, is_logging;

byte slot, root; /* 0 is null */
bool is_written, holder_is_marked, is_tracked;
bool is_seen[VALUES + 1]; /* marked, or logged */

chan buffered_slot = [VALUES] of { byte };
byte buffered_writes;
bool has_buffered_mark;

bool is_stopped, is_at_safepoint = true, has_traced, is_ready;

#define program_has_drained (len(buffered_slot) == 0 && buffered_writes == 0)

active proctype memory() {
end:
    do
    :: buffered_slot ? slot
    :: d_step { buffered_writes > 0 -> buffered_writes--; is_written = true }
    :: d_step { has_buffered_mark -> has_buffered_mark = false; holder_is_marked = true }
    od
}

/* ---- The program ---- */

inline barrier() {
    if
    :: is_dotnet && buffered_writes == 0 && !is_written -> buffered_writes++
    :: !is_dotnet && (is_logging -> is_tracked : !is_seen[root]) -> buffered_writes++
    :: else
    fi
}

inline safepoint() {
    is_at_safepoint = true;
    atomic { !is_stopped -> is_at_safepoint = false }
}

active proctype program() {
    byte value;
    is_ready;
    for (value : 1 .. VALUES) {
        safepoint();
        root = value; /* from a weak handle, say, or from a slot that is then overwritten */
        safepoint();
#ifdef FAULT_BARRIER_COMES_BEFORE_THE_STORE
        barrier();
        buffered_slot ! root;
#else
        buffered_slot ! root;
        barrier();
#endif
        root = 0
    }
    is_at_safepoint = true
}

/* ---- The markers ---- */

inline scan_slot() {
    loaded = slot;
    d_step { is_seen[loaded] = true; loaded = 0 }
}

/* Marking reaches the holder, or logging's scan of all of gen2 does. */
active proctype tracing_marker() {
    byte loaded;
    is_ready && (!is_logging || is_tracked);
    if
#ifndef FAULT_TRACKING_IS_NOT_FENCED
    :: is_logging -> program_has_drained
#endif
    :: else -> has_buffered_mark = !is_logging
    fi;
    scan_slot();
    has_traced = true
}

/* membarrier: each thread passes a full barrier at some moment of the call. */
inline process_fence() {
    program_has_drained;
#ifndef FAULT_FENCE_LEAVES_OUT_OTHER_MARKERS
    !has_buffered_mark
#endif
}

/* Revisiting passes over a holder that is not marked yet, and leaves it to whoever marks it. */
inline scan_page() {
    if
    :: is_logging || holder_is_marked -> scan_slot()
    :: else
    fi
}

inline watch_scan_some() {
    if
    :: is_written ->
#if defined FAULT_NO_FENCE
       is_written = false; scan_page()
#elif defined FAULT_FENCE_COMES_BEFORE_CLEARING
       process_fence(); is_written = false; scan_page()
#elif defined FAULT_CLEARS_AFTER_SCANNING
       process_fence(); scan_page(); is_written = false
#else
       is_written = false; process_fence(); scan_page()
#endif
    :: skip /* the look for dirty bytes may miss one */
    fi
}

/* The final pause, or a compaction step. Stopping a thread, or parking it, drains its buffers. */
inline pause(may_give_up) {
    has_traced;
    is_stopped = true;
    is_at_safepoint && program_has_drained && !has_buffered_mark;
#ifndef FAULT_PAUSE_SKIPS_THE_ROOTS
    is_seen[root] = is_seen[root] || !is_logging;
#endif
    if
    :: may_give_up -> is_stopped = false
    :: true ->
#ifndef FAULT_PAUSE_SKIPS_THE_WRITTEN_PAGES
       if
       :: is_written -> is_written = false; scan_page()
       :: else
       fi;
#endif
       assert(is_seen[slot] && (is_logging || is_seen[root]));
       is_stopped = false;
       goto done
    fi
}

active proctype revisiting_marker() {
    byte loaded, pass;
    atomic {
        select (is_dotnet : 0 .. 1);
        select (is_logging : 0 .. 1);
        is_seen[0] = true;
        is_ready = true
    }
    is_tracked = is_logging;
    !is_logging || has_traced;
    for (pass : 1 .. PASSES) {
        watch_scan_some();
        if
        :: pause(pass < PASSES)
        :: pass < PASSES
        fi
    }
done:
}
