#!/usr/bin/env bash
# Stress on background cycles in server mode. On the simulated machine the event log shows that it reaches each of
# their paths. On real threads that depends on their speed, so there it need only be clean; that is the half which
# the sanitizers run.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

# stress_reaches FILTER PROCESSORS NODES OPTION...
# One seed in six comes to no compaction step, and any change to the collector picks other ones. So the filter
# sees the logs of three.
stress_reaches() {
    local seed run=(stress --json --set Server=true --set LatencyMode=SustainedLowLatency "${@:4}")
    if [[ -z $SANITIZERS ]]; then
        for seed in 1 2 3; do
            expect_json '.failures == 0' "$("$harrow_sim" "${run[@]}" --seed "$seed" --cost nominal --operations 100000 \
                --processors "$2" --nodes "$3" --set "EventLog=$scratch/log$seed")"
        done
        jq --slurp --exit-status "$1" "$scratch"/log[123] >/dev/null || fail "stress with ${*:4} did not come to: $1"
    fi
    expect_json '.failures == 0 and .gen_collections[2] > 0' \
        "$(HWLOC_SYNTHETIC="package:$3 numa:1 core:$(($2 / $3)) pu:1" "$harrow" "${run[@]}" --seed 1 --operations "$stress_operations")"
}

readonly BACK_TO_BACK='(map(select(.background)) | length >= 15) and any(.throttle_ms > 0) and any(.reason == "repair")'
stress_reaches "$BACK_TO_BACK" 2 1 --threads 4 --set PauseGoal=1ms --set Gen0Size=256KB --set Gen1Size=256KB --set Gen2Size=1MB \
    --set StressMemoryFailures=off
stress_reaches "$BACK_TO_BACK" 64 4 --threads 8 --set PauseGoal=1ms --set Gen0Size=32KB --set Gen1Size=32KB --set Gen2Size=32KB \
    --set StressMemoryFailures=off

# Direct allocation begins with an untraced promotion, goes on through both kinds of gen2 collection, and ends.
stress_reaches 'any(.tenured) and any(.direct and .background) and any(.direct | not)' 2 1 --threads 2 \
    --set Gen0Size=256KB --set Gen2Size=1MB
