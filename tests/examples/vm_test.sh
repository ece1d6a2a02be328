#!/usr/bin/env bash
# The bytecode machine gets the right answers however it is collected, and the same on Boehm's collector.
# shellcheck source=tests/examples/vm_helpers.sh
source "$SOURCE_DIR/tests/examples/vm_helpers.sh"

# expect_answers MACHINE SIZE_OF_TREES TREES SIZE
expect_answers() {
    local size=$4 ids=$(($4 * 290))
    [[ $("$1" "$programs/trees.vm" "$2") == "$3" ]] || fail "trees"
    [[ $("$1" "$programs/streams.vm" "$size") == $((size * 6000)) ]] || fail "streams"
    [[ $("$1" "$programs/records.vm" "$size") == "$((ids * (ids - 1) / 2))"$'\n'"user$ids"$'\n'*dropped ]] || fail "records"
}

for server in false true; do
    export HARROW_Server=$server
    stressed expect_answers "$1/bin/harrow-vm" 3 96 1
    HARROW_Verify=true HARROW_EventLog=$scratch/log in_cycles expect_answers "$1/bin/harrow-vm" 10 28551 400
    expect_json 'map(select(.background)) | length >= 3' "$(jq --slurp . "$scratch/log")"
done

"${CC:-cc}" -O1 -Wall -Wextra -Werror -DON_BOEHM "$SOURCE_DIR"/examples/vm/*.c -lgc -lm -o "$scratch/boehm-vm"
expect_answers "$scratch/boehm-vm" 10 28551 100
expect_coroutines "$scratch/boehm-vm" 90
expect_upvalues "$scratch/boehm-vm" 900

echo '(print (at (tuple 1) 1))' >"$scratch/bad.vm"
[[ $("$1/bin/harrow-vm" "$scratch/bad.vm" 2>&1) == *"out of range"* ]] || fail "no message for a bad index"
