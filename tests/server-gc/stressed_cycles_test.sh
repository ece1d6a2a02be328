#!/usr/bin/env bash
# `harrow stress` on background cycles in server mode. The event log shows that it reaches each of their paths.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

readonly MOST_RUNS=12
export HWLOC_SYNTHETIC

# stress_until FILTER OPTION...: every run must be clean. A slow machine needs more of them until the events of all
# together meet the filter; under a sanitizer there is just one.
stress_until() {
    local seed
    : >"$scratch/events"
    for ((seed = 1; seed <= MOST_RUNS; seed++)); do
        expect_json '.failures == 0 and .operations > 0' \
            "$("$harrow" stress --json --seed "$seed" --seconds 2 --set Server=true --set "EventLog=$scratch/log" \
                --set LatencyMode=SustainedLowLatency "${@:2}")"
        cat "$scratch/log" >>"$scratch/events"
        if [[ -n $SANITIZERS ]] || jq --slurp --exit-status "$1" "$scratch/events" >/dev/null; then
            return
        fi
    done
    fail "no stress with ${*:2} came to: $1"
}

readonly BACK_TO_BACK='(map(select(.background)) | length >= 5) and any(.throttle_ms > 0) and any(.reason == "repair")'

stress_until "$BACK_TO_BACK" --threads 4 --set PauseGoal=1ms --set Gen2Size=1MB

HWLOC_SYNTHETIC='package:2 numa:2 core:8 pu:2'
stress_until "$BACK_TO_BACK" --threads 8 --set PauseGoal=1ms --set Gen0Size=32KB --set Gen1Size=32KB --set Gen2Size=32KB

# Untraced promotion needs full regions, and a budget for gen2 that is several times the young ones.
HWLOC_SYNTHETIC='core:2 pu:1'
stress_until 'any(.tenured) and any(.background)' --threads 2 --set Gen1Size=1MB --set Gen2Size=16MB
