#!/usr/bin/env bash
# The search can fail: it finds each race that is planted in a copy of the source, and the command that it prints
# replays the failure. Seeds bound it, not time; it prints how long each took.
# shellcheck source=tests/sim/planting.sh
source "$SOURCE_DIR/tests/sim/planting.sh"

readonly MOST_SEEDS=300
copy_source

# The heap's addresses are the same in every run, but not those of malloc or of stacks.
last_words() {
    grep '^harrow' | grep -v 'replay it with' | sed -E 's/0x[57][0-9a-f]{11}//g' | tail -n 1
}

# plant NAME FILE OLD NEW
plant() {
    local found replay status=0 ending
    build_with_change "${@:2}"
    found=$(ci/search --seeds "$MOST_SEEDS") && fail "$1 was not found"
    printf '=== %s\n%s\n' "$1" "$found"

    replay=$(sed -n 's/^Replay it with: //p' <<<"$found")
    { bash -c "$replay" || status=$?; } &>replayed
    ending="exit status $status"
    ((status < 128)) || ending=SIG$(kill -l "$status")
    grep -qx "$ending" <<<"$found" || fail "$1 ends otherwise when replayed: $ending"
    grep -q '^harrow-sim: replay it with: ' replayed || fail "$1: $(<replayed)"
    [[ $(last_words <<<"$found") == "$(last_words <replayed)" ]] || fail "$1 fails otherwise when replayed: $(<replayed)"
}

ulimit -c 0
plant 'a missing shade' core/trace/evacuate.c \
    'mark_shade(&trace->cycle_marking->tracers[tracer->index], target);' '(void)0;'
plant 'a gate left open' core/collect/driver.c \
    'step_gate_wait_until_empty(&collector->cycle.gate);' ''
plant 'a lost write watch' hosts/native/threads.c \
    'thread->state.watching_writes = heap->watching_writes;' ''
plant 'a thread that runs on into a pause' hosts/native/threads.c \
    'if (!load_ordered(&thread->state.stop_requested))' 'if (true)'
plant 'a mark that is claimed without an atomic' core/heap/bitmap.h \
    '    if (shared)' '    if (false)'
plant 'no second look at the gate' core/work/markers.c \
    '    if (gate_is_open(&gate->gate))' '    if (true)'
plant 'a card that is set without an atomic' hosts/native/barrier.c \
    'card_set(space, slot, true);' 'card_set(space, slot, false);'
