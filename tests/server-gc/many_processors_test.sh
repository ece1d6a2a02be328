#!/usr/bin/env bash
# Server mode on machines far larger than this one, which hwloc describes, and with far more threads than it has.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

readonly MACHINE_64='package:2 numa:2 core:8 pu:2'
readonly MACHINE_96='package:2 numa:3 core:8 pu:2'
readonly MACHINE_256='package:4 numa:2 core:16 pu:2'
export HWLOC_SYNTHETIC

# expect_checksum WORKLOAD THREADS FILTER OPTION...: the small run has its known checksum, and meets the filter.
expect_checksum() {
    local checksum
    checksum=$(grep -P "^small\t$1\t$2\t" "$SOURCE_DIR/tests/bench/checksums.tsv" | cut -f4)
    expect_json ".checksum == \"$checksum\" and $3" \
        "$("$harrow" bench "$1" --size small --threads "$2" --json --set Server=true "${@:4}")"
}

# expect_clean_stress THREADS
expect_clean_stress() {
    expect_json '.failures == 0 and .operations > 0 and .gen_collections[0] > 0' \
        "$("$harrow" stress --json --seed "$1" --operations $((stress_operations / 5)) --threads "$1" --set Server=true --set Verify=true)"
}

# Each is a workload and its threads.
runs=('churn 2' 'trees 2' 'gcbench 2' 'cache 2' 'large 1' 'fullgc 1' 'fullgc-graph 1')
[[ -z $SANITIZERS ]] || runs=('gcbench 2')

# The default budgets of so many heaps would hold a small workload without a collection.
expect_verified_on() {
    HWLOC_SYNTHETIC=$1
    local run
    for run in "${runs[@]}"; do
        expect_checksum "${run% *}" "${run#* }" ".heaps == $2 and .gen_collections[0] > 0" \
            --set Verify=true --set Gen0Size=64KB
    done
    expect_clean_stress 8
}

expect_verified_on "$MACHINE_96" 96
[[ $SANITIZERS == thread ]] || expect_verified_on "$MACHINE_256" 256

HWLOC_SYNTHETIC=$MACHINE_64
for run in "${runs[@]}"; do
    expect_checksum "${run% *}" "${run#* }" '.heaps == 12' --set HeapHardLimit=200MB 2>"$scratch/notes" ||
        fail "$(<"$scratch/notes")"
    grep -q 'HeapCount is lowered from 64 to 12' "$scratch/notes" || fail "no note in: $(<"$scratch/notes")"
done

unset HWLOC_SYNTHETIC
threads=256
[[ -z $SANITIZERS ]] || threads=32
expect_json '.checksum == "00000000004ffcbe" and .gen_collections[0] > 0' \
    "$("$harrow" bench trees --size small --threads $threads --json --set Server=true --set Verify=true --set Gen0Size=256KB)"
expect_clean_stress $threads
