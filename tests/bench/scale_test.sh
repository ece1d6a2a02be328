#!/usr/bin/env bash
# --scale multiplies operations and live data; --repeat, operations alone.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

run() {
    "$harrow" bench "$@" --size small --threads 1 --json
}

for workload in churn trees gcbench cache fullgc-graph; do
    allocs=$(run "$workload" | jq .allocs)
    expect_json ".scale == 3 and (.checksum_verified | not) and (.allocs / $allocs | . > 2.9 and . < 3.1)" \
        "$(run "$workload" --scale 3)"
done
# A bigger tree has longer paths to copy.
allocs=$(run documents | jq .allocs)
expect_json ".allocs / $allocs | . > 3 and . < 3.5" "$(run documents --scale 3)"
expect_json ".allocs / $allocs | . > 1.9 and . < 2.1" "$(run documents --repeat 2)"
expect_json '.repeat == 2 and .allocs == 2 * (16384 + 2 * 65536) + 1' "$(run cache --repeat 2)"
expect_json '.gen_collections[2] >= 6 and (.full_ms | length) == 3' "$(run fullgc --repeat 2)"

# The cache holds 5 MiB at scale 1.
expect_exit 0 checksum bench cache --size small --threads 1 --repeat 8 --set HeapHardLimit=32MB
expect_exit 1 HeapHardLimit bench cache --size small --threads 1 --scale 8 --set HeapHardLimit=32MB
expect_exit 2 'from 1 to 1000' bench cache --scale 0
