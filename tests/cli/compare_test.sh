#!/usr/bin/env bash
# What `harrow compare` prints, also when runs fail.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

heaps=$(server_heaps)
result=$("$harrow" compare trees cache --size small --threads 2 --runs 3 --json)
expect_json 'has("version") and [.results[].workload] == [range(4) | "trees"] + [range(4) | "cache"]' "$result"
expect_json '[.results[:4][].configuration] == ["workstation", "server", "blocking", "server-blocking"]' "$result"
expect_json '.results | .[3].backend == .[1].backend and .[3].heaps == .[1].heaps and
    .[3].settings == {Server: "true", Concurrent: "false"} and .[3].background_collections == 0' "$result"
expect_json '.results | all(.[] | ., .min, .max; .cpu_s > 0 and .stall_max_ms > 0)' "$result"
expect_json '.results[2] | .configuration == "blocking" and .backend == "workstation" and
    .settings.Concurrent == "false" and .background_collections == 0' "$result"
expect_json "[.results[:2][] | .backend, .heaps] ==
    [\"workstation\", 1, if $heaps > 1 then \"server\" else \"workstation\" end, $heaps]" "$result"
expect_json '.results | all(.runs == 3 and (.pause_max_ms > 0) == (.gen_collections[0] > 0) and .max_rss_mib > 0 and .wall_ratio > 0)' "$result"
expect_json '.results | all(0 < .min.wall_s and .min.wall_s <= .wall_s and .wall_s <= .max.wall_s)' "$result"

result=$("$harrow" compare churn --size small --runs 1 --equal-budgets --set Gen0Size=1MB --json)
expect_json "[.results[].settings.Gen0Size | tonumber] == [$heaps * 1048576, 1048576, $heaps * 1048576, 1048576]" "$result"
expect_json "[.results[].settings.Gen2Size | tonumber] | .[0] == $heaps * .[1]" "$result"

expect_exit 0 'server takes [0-9.]+ times as long as workstation' compare trees --size small --runs 2
grep -qE 'CPU .* stall' "$scratch/out" || fail "the table lacks CPU time or stalls"
grep -qE '^  server-blocking +[0-9]' "$scratch/out" || fail "the table lacks server-blocking"

status=0
result=$("$harrow" compare large --size small --threads 1 --set HeapHardLimit=64MB --json) || status=$?
((status == 1)) || fail "failed runs gave exit status $status"
expect_json '.results | length == 4 and all(.failed and .wall_s == null and (.error | test("memory"; "i")))' "$result"

result=$("$harrow" compare gcbench fullgc --size small --threads 2,1 --scale 1,2 --runs 1 --json)
expect_json '[.results[] | select(.configuration == "server") | [.scale, .threads]] == [[1, 1], [1, 2], [2, 1], [2, 2], [1, 1], [2, 1]]' "$result"
# Each thread of gcbench does all of the work, so two in the same time are twice as fast.
expect_json '.results | (.[4].speedup * .[4].wall_s / .[0].wall_s - 2 | fabs) < 0.001 and .[0].speedup == 1 and
    (.[4].efficiency * 2 - .[4].speedup | fabs) < 0.001 and (.[8].time_per_scale * 2 * .[0].wall_s / .[8].wall_s - 1 | fabs) < 0.001' "$result"
expect_exit 0 'CPU s +speed-up +efficiency +pause ms +stall ms' compare trees --size small --threads 1,2 --runs 1
expect_exit 2 "not ''" compare trees --threads 1,,2
expect_exit 2 "not '1,2'" bench trees --threads 1,2
