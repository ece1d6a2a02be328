#!/usr/bin/env bash
# HARROW_GC=off takes a program back to .NET's collector, in the mode and with the limit that it had.
# package_test.sh has the routes of the package.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

built=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Settings")
cp -r "$(dirname "$built")" "$scratch/app"
app=$scratch/app/Settings.dll
export DOTNET_GCPath=$1/lib/libharrow-dotnet.so DOTNET_PROCESSOR_COUNT=2

# expect FILTER WARNING VARIABLE=VALUE...: an empty WARNING means that there must be none.
expect() {
    expect_json "$1" "$(env "${@:3}" dotnet "$app" 2>"$scratch/err")"
    [[ ($2 && $(<"$scratch/err") == harrow:*"$2"*) || (! $2 && ! -s $scratch/err) ]] || fail "${*:3}: said: $(<"$scratch/err")"
}

for entry in HARROW_GC={off,OFF,' Off ',0,False,no,stock} $'HARROW_GC="off"\r' harrow_gc=off 'Harrow_GC =off' HARROWGC=off; do
    expect '.HarrowVersion == null and .ServerGC == false' "own collector: HARROW_GC is off" "$entry"
done
for entry in HARROW_GC={,on,' TRUE',1} HARROW_CC=clang; do
    expect '.HarrowVersion != null' '' "$entry"
done
for entry in HARROW_GC={of,offf,'off please',-1} HARROW_CG=off HAROW_GC=0; do
    expect '.HarrowVersion != null' "ignored: $entry; for .NET's own collector, write HARROW_GC=off" "$entry"
done

expect_json '.HarrowVersion == null and .ServerGC and .IsServerGC' "$(HARROW_GC=off "$harrow" dotnet --set Server=true "$app" 2>/dev/null)"
! HARROW_GC=off "$harrow" compare --runs 1 -- "$harrow" dotnet "$app" &>"$scratch/err" || fail "measured as Harrow"
grep -q 'must be on Harrow.*HARROW_GC is off' "$scratch/err" || fail "no reason in: $(<"$scratch/err")"

# By itself, .NET would take this limit for 200 bytes, and not start.
jq '.runtimeOptions.configProperties += {"System.GC.Server": true, "System.GC.Concurrent": false, "System.GC.HeapHardLimit": "200MB"}' \
    "${built%dll}runtimeconfig.json" >"${app%dll}runtimeconfig.json"
expect '.HarrowVersion == null and .ServerGC and .IsServerGC and .ConcurrentGC == false and .GCHeapHardLimit == 209715200' \
    'is off' HARROW_GC=off
expect '.HarrowVersion == null and .GCHeapHardLimit == 268435456' 'is off' HARROW_GC=off DOTNET_GCHeapHardLimit=10000000
