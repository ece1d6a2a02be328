#!/usr/bin/env bash
# The figures for scaling can fail: a bottleneck that is planted in a copy of the source shows in them. Each is the
# simulated time on 64 processors over that on 2, with 32 times the work.
# shellcheck source=tests/sim/planting.sh
source "$SOURCE_DIR/tests/sim/planting.sh"

# measure SIMULATOR WORKLOAD OPTION: the option multiplies the work.
measure() {
    local processors
    for processors in 2 64; do
        "$1" bench "$2" --size small "$3" $((2 * processors)) --processors $processors \
            --nodes $((processors > 2 ? 4 : 1)) --cost nominal --set Server=true --json
    done | jq -sc 'map(. + {ms: (.full_median_ms // .wall_s)}) |
        {ratio: (.[1].ms / .[0].ms), lock_share: (.[1] | .lock_wait_ms / (.processors * .wall_s * 1000))}' | tee /dev/stderr
}

expect_json '.ratio < 2 and .lock_share < 0.02' "$(measure "$harrow_sim" churn --repeat)"
expect_json '.ratio < 2' "$(measure "$harrow_sim" fullgc --scale)"

copy_source
build_with_change core/heap/nursery.c '        space_zero(space, from, to);' \
    'static struct lock all; lock_acquire(&all); space_zero(space, from, to); lock_release(&all);'
expect_json '.ratio > 5 and .lock_share > 0.5' "$(measure build/bin/harrow-sim churn --repeat)"

build_with_change core/work/work_stack.c '(held < 2 && !newest_count)' 'true'
expect_json '.ratio > 5' "$(measure build/bin/harrow-sim fullgc --scale)"
