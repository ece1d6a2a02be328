#!/usr/bin/env bash
# Stress on background cycles in server mode. On the simulated machine the event log shows that it reaches each of
# their paths. On real threads that depends on their speed, so there it need only be clean; that is the half which
# the sanitizers run.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

# stress_reaches FILTER PROCESSORS NODES OPTION...
stress_reaches() {
    local seed run=(stress --json --set Server=true --set LatencyMode=SustainedLowLatency "${@:4}")
    if [[ -z $SANITIZERS ]]; then
        for seed in 1 2 3; do
            expect_json '.failures == 0' "$("$harrow_sim" "${run[@]}" --seed "$seed" --cost nominal --operations 200000 \
                --processors "$2" --nodes "$3" --set "EventLog=$scratch/log$seed")"
            jq --slurp --exit-status "$1" "$scratch/log$seed" >/dev/null ||
                fail "stress with seed $seed and ${*:4} did not come to: $1"
        done
    fi
    expect_json '.failures == 0 and .gen_collections[2] > 0' \
        "$(HWLOC_SYNTHETIC="package:$3 numa:1 core:$(($2 / $3)) pu:1" "$harrow" "${run[@]}" --seed 1 --operations "$stress_operations")"
}

# One seed in six comes to none, and any change to the collector picks other ones. So this takes all three logs.
expect_a_compaction_step() {
    [[ -n $SANITIZERS ]] || jq --slurp --exit-status 'any(.reason == "repair")' "$scratch"/log[123] >/dev/null ||
        fail "no seed came to a compaction step"
}

readonly BACK_TO_BACK='(map(select(.background)) | length >= 5) and any(.throttle_ms > 0)'
stress_reaches "$BACK_TO_BACK" 2 1 --threads 4 --set PauseGoal=1ms --set Gen0Size=256KB --set Gen1Size=256KB --set Gen2Size=1MB \
    --set StressMemoryFailures=off
expect_a_compaction_step
stress_reaches "$BACK_TO_BACK" 64 4 --threads 8 --set PauseGoal=1ms --set Gen0Size=32KB --set Gen1Size=32KB --set Gen2Size=32KB \
    --set StressMemoryFailures=off
expect_a_compaction_step

# Direct allocation begins with an untraced promotion, goes on through both kinds of gen2 collection, and ends.
stress_reaches 'any(.tenured) and any(.direct and .background) and any(.direct | not)' 2 1 --threads 2 \
    --set Gen0Size=256KB --set Gen2Size=1MB
