#!/usr/bin/env bash
# The least heap and its multiples, peers, and experiments in which a row is not what it seems.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

subject=("$1/tests/control_subject" 32)
least=$("$harrow" minheap --json -- "${subject[@]}" | jq .min_heap_bytes)
HARROW_HeapHardLimit=$((least * 103 / 100)) "${subject[@]}" </dev/null || fail "3% more than $least is not enough"
! HARROW_HeapHardLimit=$((least * 85 / 100)) "${subject[@]}" </dev/null || fail "15% less than $least is enough"
expect_json '.is_least_limit and .min_heap_bytes == 4194304' "$("$harrow" minheap churn --size small --threads 1 --json)"
expect_exit 1 'fails with no limit' minheap -- false

# shellcheck disable=SC2016
result=$("$harrow" compare HeapHardLimit=1.5x,3X --peer 'other=test "$HARROW_HeapHardLimit" -gt 33554432' --runs 1 --json -- "${subject[@]}")
expect_json '[.results[:5][].configuration] == (["workstation", "server", "blocking", "server-blocking", "other"] | map(. + " HeapHardLimit=1.5x"))' "$result"
expect_json '.results | .[5].heap_limit_bytes == 3 * .[5].min_heap_bytes and (.[4] | .backend == "peer" and .pauses == null and .max_rss_mib > 0)' "$result"
expect_json '.results[0] | 0 < .gc_cpu_s and .gc_cpu_s <= .cpu_s and 0 <= .mmu_10ms and .mmu_10ms < 1 and .mmu_100ms < 1' "$result"
expect_json '[.knees[].configuration] == ["workstation", "server", "blocking", "server-blocking", "other"]' "$("$harrow" report --json /dev/stdin <<<"$result")"
small=(trees --size small --threads 1 --json)
expect_json '.results[4] | .configuration == "a b" and .workload == "trees" and .wall_ratio > 0' "$("$harrow" compare --peer 'a b=true' --runs 1 "${small[@]}")"
expect_exit 2 'NAME=COMMAND' compare --peer true
expect_exit 2 'needs a .NET program' compare --stock -- true
# A command that stays on Harrow in spite of --stock.
printf '#!/bin/sh\nexec "%s" 32 </dev/null\n' "${subject[0]}" >"$scratch/harrow"
chmod +x "$scratch/harrow"
result=$("$harrow" compare --stock --runs 1 --json -- "$scratch/harrow" dotnet app.dll 2>"$scratch/err") && fail "Harrow passed for .NET's collector"
expect_json '[.results[].failed] == [false, false, false, false, true, true]' "$result"
grep -q 'failed on dotnet-server: the command ran on Harrow' "$scratch/err" || fail "no reason in: $(<"$scratch/err")"
expect_exit 2 'tells the sides apart' compare Server=true,false
expect_exit 2 'Gen0Size cannot be' sweep Gen0Size=2x

result=$("$harrow" sweep HeapHardLimit=16MB,1GB,2GB --runs 2 --json -- "${subject[@]}" 2>/dev/null) || true
expect_json '.baseline == "HeapHardLimit=1GB" and [.results[:2][].verdict] == ["failed", "baseline"] and .results[2].wall_ratio > 0' "$result"

result=$("$harrow" sweep Gen0Size=1MB,2MB --runs 1 --json -- "$harrow" bench "${small[@]}" --set Gen0Size=1MB 2>"$scratch/err")
expect_json '[.results[].overridden] == [null, "Gen0Size"]' "$result"
grep -q 'warning: the program sets Gen0Size itself' "$scratch/err" || fail "no warning in: $(<"$scratch/err")"
