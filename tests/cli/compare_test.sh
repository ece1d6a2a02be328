#!/usr/bin/env bash
# What `harrow compare` prints, also when runs fail.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

heaps=$(server_heaps)
result=$("$harrow" compare trees cache --size small --threads 2 --runs 3 --json)
expect_json 'has("version") and [.results[].workload] == ["trees", "trees", "trees", "cache", "cache", "cache"]' "$result"
expect_json '.results[2] | .configuration == "blocking" and .backend == "workstation" and
    .settings.Concurrent == "false" and .background_collections == 0' "$result"
expect_json "[.results[:2][] | .backend, .heaps] ==
    [\"workstation\", 1, if $heaps > 1 then \"server\" else \"workstation\" end, $heaps]" "$result"
expect_json '.results | all(.runs == 3 and .pause_max_ms >= 0 and .max_rss_mib > 0 and .wall_ratio > 0)' "$result"
expect_json '.results | all(0 < .min.wall_s and .min.wall_s <= .wall_s and .wall_s <= .max.wall_s)' "$result"

result=$("$harrow" compare churn --size small --runs 1 --equal-budgets --set Gen0Size=1MB --json)
expect_json "[.results[].settings.Gen0Size | tonumber] == [$heaps * 1048576, 1048576, $heaps * 1048576]" "$result"
expect_json "[.results[].settings.Gen2Size | tonumber] | .[0] == $heaps * .[1]" "$result"

expect_exit 0 'server takes [0-9.]+ times as long as workstation' compare trees --size small --runs 2

status=0
result=$("$harrow" compare large --size small --threads 1 --set HeapHardLimit=64MB --json) || status=$?
((status == 1)) || fail "failed runs gave exit status $status"
expect_json '.results | length == 3 and all(.failed and .wall_s == null and (.error | test("memory"; "i")))' "$result"
