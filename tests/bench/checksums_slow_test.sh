#!/usr/bin/env bash
# Workloads give their checksums at the std size; checksums_test.sh has them all at the small one.
# To save minutes it takes four with big heaps, and each row on one backend. For the rest set WORKLOADS, a regular
# expression, to '.*', and BACKENDS, the values of Server, to 'false true'.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

rows=0
while read -r _ workload threads checksum allocs; do
    rows=$((rows + 1))
    is_server=false
    [[ $threads == 1 && $workload != fullgc* ]] || is_server=true
    for server in ${BACKENDS:-$is_server}; do
        expect_json ".checksum == \"$checksum\" and .allocs == $allocs" \
            "$("$harrow" bench "$workload" --threads "$threads" --json --set "Server=$server")"
    done
done < <(grep -P "^std\t(${WORKLOADS:-cache|large|fullgc|splay})\t" "$SOURCE_DIR/tests/bench/checksums.tsv")
((rows > 0)) || fail "no checksums"
