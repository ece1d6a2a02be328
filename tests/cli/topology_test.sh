#!/usr/bin/env bash
# What `harrow topology` says of a made-up machine.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

export HWLOC_SYNTHETIC='package:2 numa:2 l3:1(size=32MiB) core:4 pu:2'
expect_json '.backend == "server" and .processors == 32 and .nodes == 4 and .heaps == 32 and .placement[9].node == 1 and
    .placement[9].cache_bytes == 4194304 and .budgets[0].min_bytes == 2097152' "$("$harrow" topology --json)"
expect_json '[.placement[].node] == [0, 1, 2, 3]' "$("$harrow" topology --json --set HeapCount=4)"
expect_json '[.placement[].processor] == [3, 8, 9]' "$("$harrow" topology --json --set HeapAffinitizeRanges=3,8-9)"
expect_json '.backend == "workstation" and .heaps == 1' "$(HARROW_Server=false "$harrow" topology --json)"
expect_exit 0 'heaps +12, threads bound' topology --set HeapHardLimit=200MB
expect_exit 2 'leaves none' topology --set HeapAffinitizeRanges=99
