#!/usr/bin/env bash
# A crash leaves a dump of each type, about as large as on .NET's own collector, with managed stacks in it.
# SOS can read the heap in one that follows an out-of-memory, or that dotnet-dump asks for.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

program=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Diagnostics")
export DOTNET_DbgEnableMiniDump=1 DOTNET_DbgMiniDumpName=$scratch/dump
ulimit -c 0

# crash COLLECTOR: prints the size of the dump.
crash() {
    choose_collector "$1"
    rm -f "$scratch/dump"
    ! "${run[@]}" "$program" crash &>"$scratch/out" || fail "no crash"
    stat --format=%s "$scratch/dump" || fail "$1 left no dump: $(<"$scratch/out")"
}

# analyze COMMAND...
analyze() {
    local command arguments=()
    for command in "$@" exit; do
        arguments+=(--command "$command")
    done
    DOTNET_DbgEnableMiniDump=0 tool dump analyze "$scratch/dump" "${arguments[@]}" 2>&1
}

for type in 1 2 4; do
    export DOTNET_DbgMiniDumpType=$type
    for collector in workstation server; do
        stock_bytes=$(DOTNET_gcServer=$([[ $collector == server ]] && echo 1 || echo 0) crash stock)
        bytes=$(crash "$collector")
        echo "type $type, $collector: $bytes bytes, against $stock_bytes"
        # The fixed part is for our side tables and the stacks of our threads.
        ((bytes <= stock_bytes * 5 / 4 + (type == 1 ? 0 : 48 << 20))) || fail "the dump is too large"
        [[ $(analyze pstacks) == *CrashHere* ]] || fail "no managed stack in: $(analyze pstacks)"
    done
done
answer=$(analyze 'dumpheap -stat') || (($? < 128)) || fail "dumpheap crashed: $answer"
[[ $answer == *"not in a valid state"* ]] || fail "dumpheap gave no reason: $answer"

# ---- After an out-of-memory ----

export DOTNET_DbgMiniDumpType=2
leak=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Leak")
runtime=${DOTNET_ROOT:-$(dirname "$(realpath "$(command -v dotnet)")")}

# crash_leaking COLLECTOR WAY OPTION...: leaves a dump of the program, which Leak/Program.cs explains.
crash_leaking() {
    echo "$1: ${*:2}"
    choose_collector "$1"
    rm -f "$scratch/dump"
    ! DOTNET_ROOT=$runtime PATH=$runtime:$PATH DOTNET_GCHeapHardLimit=0x3000000 \
        "${run[@]}" "${@:3}" "$leak" "$2" &>"$scratch/out" || fail "no crash"
    [[ -f $scratch/dump ]] || fail "no dump: $(<"$scratch/out")"
}

ask() {
    answer=$(analyze "$@") || (($? < 128)) || fail "the tool crashed: $answer"
}

expect_answer() {
    grep -qE -- "$1" <<<"$answer" || fail "no '$1' in: $answer"
}

# expect_count COUNT TYPE: in a table of statistics.
expect_count() {
    expect_answer "^[0-9a-f]+ +$1 +[0-9,]+ $2\$"
}

# The leak is counted among the live objects only if its static is found, through the runtime's handles.
expect_leak_is_found() {
    ask analyzeoom verifyheap 'dumpheap -stat -live' dumpasync dso "$@"
    expect_answer "Didn't have enough memory"
    expect_answer 'objects verified, 0 errors'
    expect_count '[2-4][0-9],[0-9]{3}' Leaked
    expect_answer 'Program\+<WaitForEver>'
    expect_answer '^ +[0-9a-f]+ +[0-9a-f]+ OnStack'
}

expect_changes_are_followed() {
    grep -q 'no collection came between' "$scratch/out" || fail "the changes were not the last: $(<"$scratch/out")"
    expect_leak_is_found
    expect_count 2,000 Late
    expect_count 1 'LateLarge\[\]'
    expect_count 1 'LatePinned\[\]'
    expect_count 10,000 HeldByOldHandle
    expect_count 1 HeldByNewHandle
    expect_count 1 StoredInHandle
    expect_count 1 HeldByDependentHandle
    [[ $answer != *NoLongerHeld* ]] || fail "a handle holds what it has let go: $answer"
    ask 'finalizequeue -stat' 'dumpheap -strings'
    expect_count 100 Registered
    expect_answer 'Ready for finalization 6 objects'
    expect_answer ' as planned *$' # a literal, so in a frozen segment
}

for collector in workstation server; do
    crash_leaking "$collector" unhandled
    expect_leak_is_found 'dumpheap -short -type Suspended'
    ask "gcroot $(grep -E '^[0-9a-f]+$' <<<"$answer" | head -n 1)"
    expect_answer '\(strong handle\)'
    expect_answer 'TaskCompletionSource \(static variable'

    crash_leaking "$collector" caught --set Gen0Size=2MB --set Gen2Size=2MB
    expect_changes_are_followed
done

crash_leaking workstation busy --set Gen2Size=1MB --set PauseGoal=1ms # for background collections
expect_leak_is_found
expect_count 3,000 Worked
crash_leaking server busy --set StressDirectAllocation=true
expect_leak_is_found
expect_count 3,000 Worked

for way in recovered fragmented; do
    crash_leaking workstation "$way"
    ask analyzeoom 'dumpheap -stat'
    expect_answer "Didn't have enough memory"
    expect_answer 'not in a valid state'
done

crash_leaking server healthy
ask analyzeoom dumpasync
expect_answer 'There was no managed OOM'
expect_answer 'Unable to examine the heap'
ask dso
expect_answer 'Cannot walk heap'
answer=$(analyze 'gcroot 1000') || true
[[ $answer == *'Caching GC roots'* && $answer != *'unique roots'* ]] || fail "gcroot had no handles to go by: $answer"

# dump_waiting COLLECTOR COLLECTIONS WAY...: the dump causes that many collections, and the program lives on.
dump_waiting() {
    local pid before
    choose_collector "$1"
    rm -f "$scratch/dump"
    coproc exec env "DOTNET_ROOT=$runtime" "PATH=$runtime:$PATH" "${run[@]}" --set RetainVM=true "$leak" "${@:3}"
    read -r pid <&"${COPROC[0]}"
    before=$("$harrow" ps --json | jq '.processes[0].gen_collections[0]')
    tool dump collect --process-id "$pid" --type heap --output "$scratch/dump" >/dev/null
    expect_json ".processes[0].gen_collections[0] == $before + $2" "$("$harrow" ps --json)"
    echo >&"${COPROC[1]}"
    wait "$pid" || fail "the program did not outlive its dump"
}

# dump_running COLLECTOR OBJECTS COLLECTIONS
dump_running() {
    dump_waiting "$1" "$3" running "$2"
    ask analyzeoom verifyheap 'dumpheap -stat -live' dumpasync
    expect_answer 'There was no managed OOM'
    expect_answer 'objects verified, 0 errors'
    expect_count 20,000 Leaked
    expect_count "$(($2 / 2000)),000" Late
    expect_answer 'Program\+<WaitForEver>'
}

dump_running workstation 2000 0
dump_running server 400000 1

dump_waiting workstation 0 damaged
ask verifyheap
expect_answer 'invalid method table 4141414141414140'
dump_waiting workstation 0 stuck
ask 'dumpheap -stat'
expect_answer 'not in a valid state'

for version in $(if_long '8 9' ''); do
    leak=$(compile_for "$version" Leak)
    runtime=$DOTNET_EXTRAS/dotnet$version/lib/dotnet
    for collector in workstation server; do
        crash_leaking "$collector" caught --set Gen0Size=2MB --set Gen2Size=2MB
        expect_changes_are_followed
    done
    dump_running workstation 2000 0
done
