#!/usr/bin/env bash
# The events for pins and handles, and sessions of LTTng, with .NET's own collector as the oracle.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

program=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Diagnostics")
cd "$scratch"

dotnet "$program" roots >expected
for line in 'young: OnStack.*here.*: 4' 'young: InHandle.*the handle: 1' 'full: Old.*: 1' 'Pinned: kind 3 .*gen 2, .*destroyed'; do
    grep -qx "$line" expected || fail "no '$line' on .NET's collector: $(<expected)"
done
# Verify visits the roots too, and in server mode several threads do.
for collector in workstation server; do
    choose_collector "$collector"
    HWLOC_SYNTHETIC='core:4 pu:1' DOTNET_PROCESSOR_COUNT=4 "${run[@]}" --set Verify=true --set DynamicAdaptationMode=0 \
        "$program" roots | diff expected - || fail "other events in $collector mode"
done

# They read objects in the middle of every kind of pause.
DOTNET_EnableEventPipe=1 DOTNET_EventPipeOutputPath=$scratch/trace DOTNET_EventPipeConfig=Microsoft-Windows-DotNETRuntime:0x3:5 \
    expect_torture_passes "$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Torture")"

cc -shared -fPIC "$SOURCE_DIR/tests/hosts/dotnet/lttng.c" -o liblttng-ust-tracepoint.so.0
ln -s liblttng-ust-tracepoint.so.0 liblttng-ust.so.0

count_in_session() {
    DOTNET_LTTng=1 LD_LIBRARY_PATH=$scratch "${run[@]}" "$program" lttng |
        jq --raw-input --slurp 'split("\n") | group_by(.) | map({(.[0] | sub("_V.$"; "")): length}) | add'
}

# The program allocates and collects, starts a session unless there is one, and collects twice.
for collector in stock workstation; do
    choose_collector "$collector"
    expect_json '.GCEnd == 2 and .GCAllocationTick == null and .SetGCHandle > 0 and .PinObjectAtGCTime > 0' "$(count_in_session)"
    expect_json '.GCEnd == 3 and .GCAllocationTick > 0' "$(SESSION_IS_OPEN=1 count_in_session)"
done
