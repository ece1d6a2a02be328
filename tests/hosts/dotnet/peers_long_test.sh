#!/usr/bin/env bash
# bench/peers/compare: the C and C# peers give every checksum, the latter also on Harrow in both modes; the tables
# hold the right arithmetic; and a disagreement or a missing peer is reported.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

export HWLOC_SYNTHETIC='core:2 pu:1' DOTNET_PROCESSOR_COUNT=2
compare=("$SOURCE_DIR/bench/peers/compare" --build "$1" --size small --page page.md)
cd "$scratch"
printf '<!-- begin %s -->\nstale\n<!-- end %s -->\nprose\n' \
    {machine,equal,throughput,ratios,documents,latency,curves,fullgc,dotnet}{,} >page.md

expect_text() {
    grep -qE -- "$1" "$2" || fail "no '$1' in: $(<"$2")"
}

# expect_failure STATUS PATTERN ARGUMENT...
expect_failure() {
    local status=0
    cp page.md before.md
    "${compare[@]}" "${@:3}" >out 2>err || status=$?
    ((status == $1)) || fail "compare ${*:3}: exit status $status, not $1: $(<err)"
    expect_text "$2" err
    cmp before.md page.md || fail "compare ${*:3}: changed the page"
}

# Measured in two pieces, the second of which writes the page from both.
"${compare[@]}" --rounds 1 --results runs --contenders harrow-server,boehm,jemalloc --print >/dev/null
"${compare[@]}" --rounds 1 --results runs --tables throughput --contenders dotnet-workstation --print >/dev/null
HARROW_Server=true "${compare[@]}" --rounds 1 --results runs --tables dotnet
expect_text '^stale' page.md
"${compare[@]}" --rounds 0 --results runs --tables equal,throughput,ratios,documents,curves,fullgc
[[ $(grep -c '^stale' page.md) == 1 && $(grep -c '^prose' page.md) == 9 ]] || fail "wrong parts rewritten: $(<page.md)"
for contender in 'Harrow server' Boehm 'jemalloc, freed by hand' '.NET workstation' '.NET on Harrow '{server,workstation}; do
    expect_text "^\| $contender \|( [0-9.]+ / [0-9]+ \|){5}" page.md
done
expect_text '^\|  \| .churn. in 32 MiB \|' page.md
expect_text '^\| Go \|( – \|){5}$' page.md
expect_text '^\| Boehm \|( [0-9]+ \|){2}$' page.md

expect_json 'map([.contender, .workload, .threads, .limit_mib]) | length == (unique | length)' "$(jq -s . runs)"
jq -r 'select(.workload | test("^(churn|trees|gcbench|cache|large|splay|documents|fullgc)")) | [.size, .workload, .threads, .checksum, .allocs] | @tsv' runs >checksums
! grep -vxFf "$SOURCE_DIR/tests/bench/checksums.tsv" checksums || fail "those are not the known checksums"
expect_json '[.[] | select(.workload == "orders").checksum] | length == 5 and unique == ["477619052c7364cd"]' "$(jq -s . runs)"

# On churn the rounds' ratios are 1/2, 1 and 3/4: their median is 0.75, but the ratio of the medians is 1.
# With 8 on each of the other four, the geometric mean is 4.98.
jq -c 'select(.contender == "jemalloc") | . as $run | range(3) as $round | $run | .round = "\($round)" |
    (if .workload == "churn" then [[1, 2], [2, 2], [3, 4]][$round] else [8, 1] end) as [$ours, $theirs] |
    (.wall_s = $theirs), (.contender = "harrow-server" | .wall_s = $ours)' runs >invented
"${compare[@]}" --rounds 0 --results invented --tables ratios --print >out
expect_text 'jemalloc, freed by hand \| time \| 0.75 \|( 8.00 \|){4} 4.98 \|$' out
jq -c '.round += .contender' invented >unpaired
"${compare[@]}" --rounds 0 --results unpaired --tables ratios --print >out
expect_text 'jemalloc, freed by hand \| time \| ≈1.00 \|' out

jq -c '.checksum = "0"' runs >wrong
expect_failure 1 'checksum is 135a7d46b74329c4, but .* gave 0' --rounds 1 --results wrong --contenders boehm --workloads churn
expect_text '^\| Boehm \| failed \|' out
DOTNET_PROCESSOR_COUNT=1 expect_failure 1 'backend is workstation' --rounds 1 --contenders dotnet-server --workloads trees
CC=absent-compiler expect_failure 1 'MISSING: boehm' --contenders boehm
expect_failure 1 'page.md:1: not a run' --rounds 0 --results page.md
expect_failure 1 'lacks the markers' --page runs
expect_failure 2 "unknown name 'lisp'" --contenders lisp
