#!/usr/bin/env bash
# A budget 8 times as large gives at most a third as many collections of its generation.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

# expect_fewer_collections GENERATION BUDGET_KB WORKLOAD OPTION...
expect_fewer_collections() {
    local generation=$1 budget_kb=$2 counts=() kb
    shift 2
    for kb in "$budget_kb" $((8 * budget_kb)); do
        counts+=("$("$harrow" bench "$@" --size small --threads 2 --json --set Concurrent=false \
            --set "Gen${generation}Size=${kb}KB" | jq ".gen_collections[$generation]")")
    done
    ((counts[0] >= 3 && 3 * counts[1] <= counts[0])) ||
        fail "$*: ${counts[0]} gen$generation collections at $budget_kb KB, ${counts[1]} at 8 times that"
}

# Budgets are per heap, so the small workloads would not fill those of a big machine.
heaps=$(($(server_heaps) > 1 ? 2 : 1))
for server in false true; do
    backend=(--set "Server=$server" --set "HeapCount=$heaps")
    expect_fewer_collections 0 512 churn "${backend[@]}"
    expect_fewer_collections 1 512 cache "${backend[@]}" --set Gen0Size=256KB --set Gen2Size=1GB
    expect_fewer_collections 2 1024 cache "${backend[@]}" --set Gen0Size=256KB --set Gen1Size=256KB
done
