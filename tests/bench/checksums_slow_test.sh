#!/usr/bin/env bash
# Every std workload gives its checksum.
# To save minutes, each row has one backend; BACKENDS='false true' (values of Server) gives it both.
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
done < <(grep ^std "$SOURCE_DIR/tests/bench/checksums.tsv")
((rows > 0)) || fail "no checksums"
