#!/usr/bin/env bash
# Short runs of `harrow stress` on both backends.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

# expect_clean_run SEED OPERATIONS OPTION...: leaves the JSON in $result.
expect_clean_run() {
    result=$("$harrow" stress --json --seed "$1" --operations "${@:2}") || fail "harrow stress --seed $*"
    expect_json ".seed == $1 and .failures == 0 and .operations >= $2 and .finalizations > 0" "$result"
    expect_json '.gen_collections | length == 3 and .[2] > 0 and . == (sort | reverse)' "$result"
}

for server in false true; do
    expect_clean_run 1 "$stress_operations" --threads 4 --set "Server=$server"
    expect_clean_run 2 $((stress_operations / 2)) --threads 2 --set "Server=$server" --set Verify=true
    expect_clean_run 3 "$stress_operations" --threads 4 --set "Server=$server" --set HeapHardLimit=96MB
    expect_json '.peak_committed_bytes <= 96 * 1024 * 1024' "$result"
done
expect_clean_run 4 $((stress_operations / 2)) --threads 256

expect_exit 0 'failures +0' stress --seed 0 --seconds 1 --threads 1
expect_exit 2 'seed takes a number' stress --seed -1
expect_exit 2 'seed takes a number' stress --seed 18446744073709551616
expect_exit 2 'seconds takes a number' stress --seconds 0
expect_exit 2 'not both' stress --seconds 1 --operations 1
