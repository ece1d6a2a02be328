#!/usr/bin/env bash
# What `harrow bench` prints.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

result=$("$harrow" bench cache --size small --threads 2 --set Gen0Size=1MB --json)
expect_json '.workload == "cache" and .threads == 2 and .backend == "workstation" and .heaps == 1' "$result"
expect_json '(.version | type == "string") and .background_collections <= .gen_collections[2] and (.background_collections | type == "number")' "$result"
expect_json '[.wall_s, .max_rss_mib, .alloc_mib_per_s, .pause_total_ms, .pause_p50_ms] | all(. > 0)' "$result"
expect_json '.gen_collections | length == 3 and .[0] > 0 and .[0] >= .[1] and .[1] >= .[2]' "$result"
expect_json '[.pause_p50_ms, .pause_p99_ms, .pause_max_ms, .pause_total_ms] | . == sort' "$result"
expect_json '[.p50_us, .p99_us, .p999_us, .max_us] | . == sort and .[0] > 0' "$result"
expect_json '.cpu_s > 0 and .stall_max_ms > 0' "$result"
expect_json '.alloc_mib >= 20 and (has("full_ms") | not)' "$result"

result=$("$harrow" bench fullgc --size small --threads 8 --json)
expect_json '.threads == 1 and .gen_collections[2] >= 3 and (has("p50_us") | not)' "$result"
expect_json '(.full_ms | length == 3) and (.full_ms | sort)[1] == .full_median_ms' "$result"

expect_exit 0 'checksum +00000000004ffcbe \(correct\)' bench trees --size small

# The kernel's own peak for a process starts at that of the one that it was forked from.
if [[ -z $SANITIZERS ]]; then
    result=$(python3 -c 'import os, sys; big = b"x" * (300 << 20); os.execv(sys.argv[1], sys.argv[1:])' \
        "$harrow" bench churn --size small --json)
    expect_json '.max_rss_mib < 200' "$result"
fi
