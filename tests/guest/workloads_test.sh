#!/usr/bin/env bash
# The small checksums and the stress test hold with eight heaps on four real nodes.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

# A process is slow to start here, so each workload runs once, with the most threads that it has a checksum for.
awk '$1 == "small" { last[$2] = $0 } END { for (name in last) print last[name] }' \
    "$SOURCE_DIR/tests/bench/checksums.tsv" >"$scratch/rows"
[[ -s $scratch/rows ]] || fail "no checksums"
while read -r size workload threads checksum _; do
    expect_json ".heaps == 8 and .checksum == \"$checksum\"" \
        "$("$harrow" bench "$workload" --size "$size" --threads "$threads" --json --set Server=true --set Gen0Size=512KB)"
done <"$scratch/rows"

expect_json '.failures == 0 and .operations > 0 and .gen_collections[2] > 0' \
    "$("$harrow" stress --json --seed 1 --operations 30000 --threads 8 --set Server=true --set Verify=true)"

# Cycles back to back, with a marker for each heap.
expect_json '.failures == 0 and .operations > 0' \
    "$("$harrow" stress --json --seed 2 --operations 30000 --threads 8 --set Server=true --set PauseGoal=1ms \
        --set LatencyMode=SustainedLowLatency --set Gen0Size=128KB --set Gen1Size=128KB --set Gen2Size=256KB)"
