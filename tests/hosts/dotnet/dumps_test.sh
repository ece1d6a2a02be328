#!/usr/bin/env bash
# A crash leaves a dump of each type, about as large as on .NET's own collector, with managed stacks in it.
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

analyze() {
    DOTNET_DbgEnableMiniDump=0 tool dump analyze "$scratch/dump" --command "$1" --command exit 2>&1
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
