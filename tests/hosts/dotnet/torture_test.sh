#!/usr/bin/env bash
# Everything that C# can do to a heap, at once, with Verify on. TORTURE_SECONDS and TORTURE_SEED vary the run.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

torture=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Torture")
export HWLOC_SYNTHETIC='core:4 pu:1' DOTNET_PROCESSOR_COUNT=4

for server in false true; do
    result=$("$harrow" dotnet --set "Server=$server" --set Verify=true --set "EventLog=$scratch/log" \
        --set Gen0Size=512KB --set Gen1Size=512KB --set Gen2Size=2MB --set PauseGoal=10ms \
        "$torture" "${TORTURE_SECONDS:-3}" "${TORTURE_SEED:-1}")
    expect_json ".HarrowVersion != null and .Verify and .Server == $server" "$result"
    counts=$(jq --slurp '{background: map(select(.background)) | length,
        steps: map(select(.reason == "repair")) | length,
        compacting: map(select(.generation == 2 and .compacted)) | length}' "$scratch/log")
    expect_json '.compacting >= 2 and .background >= 4 and .steps > 0' "$counts"
done
