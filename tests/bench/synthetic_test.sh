#!/usr/bin/env bash
# Each parameter of the synthetic workload has the effect that it names, as the event log shows it.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

# expect_events FILTER PARAMETERS [OPTION...]: the filter gets the whole log as an array.
# On a real machine a cycle is logged whenever it ends, which could be last.
expect_events() {
    "$harrow_sim" bench "synthetic:total=16MB,$2" --size small --threads 1 --set Gen0Size=1MB --set Gen1Size=4KB \
        --cost nominal --set "EventLog=$scratch/log" "${@:3}" >/dev/null
    expect_json "$1" "$(jq --slurp 'map({generation, condemned_bytes, survived_bytes, after_bytes, dirty_cards, pinned_objects, finalizers_pending})' "$scratch/log")"
}

expect_events '.[-1] | .survived_bytes[0] / .condemned_bytes[0] | . > 0.15 and . < 0.25' survival=20%
# So small a budget for gen2 allows no untraced promotion, which would leave garbage there.
expect_events '.[-1] | (.after_bytes | add) / 8388608 | . > 0.9 and . < 1.1' live=8MB,survival=0 --set Gen2Size=2MB
expect_events '.[-1] | .dirty_cards < 10 and .pinned_objects < 20 and .after_bytes.large < 400000' survival=0
expect_events '.[-1] | .dirty_cards > 300 and .survived_bytes[0] < 20000' 'survival=0, Stores=10'
expect_events '.[-1].pinned_objects >= 64' pinned=1
expect_events 'any(.after_bytes.large > 4000000)' large=0.01
expect_events 'any(.finalizers_pending > 100)' finalizable=5

run=(bench 'synthetic:live=1MB,total=8MB,sizes=1KB/3KB,stores=5,pinned=1,finalizable=1' --threads 2 --json --set Verify=true)
result=$("$harrow" "${run[@]}")
expect_json '.allocs / (9 * 1048576 / 2048) | . > 0.95 and . < 1.05' "$result"
expect_json ".checksum == $(jq .checksum <<<"$result")" "$("$harrow" "${run[@]}" --set Server=true --set Gen0Size=256KB)"

expect_exit 2 'no parameter .lives.' bench synthetic:lives=1MB
expect_exit 2 'from 0 to 100' bench synthetic:survival=101
expect_exit 2 'sizes takes 32' bench synthetic:sizes=64/8
expect_exit 2 'takes no parameters' bench trees:live=1MB
