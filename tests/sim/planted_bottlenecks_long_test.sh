#!/usr/bin/env bash
# The figures for scaling can fail: a bottleneck that is planted in a copy of the source shows in them. Each is the
# simulated time on 64 processors over that on 2, with 32 times the work.
# shellcheck source=tests/sim/planting.sh
source "$SOURCE_DIR/tests/sim/planting.sh"

# expect_figures FILTER SIMULATOR WORKLOAD OPTION: the option multiplies the work.
expect_figures() {
    local processors figures
    figures=$(for processors in 2 64; do
        "$2" bench "$3" --size small "$4" $((2 * processors)) --processors $processors \
            --nodes $((processors > 2 ? 4 : 1)) --cost nominal --set Server=true --json
    done | jq -sc 'map(. + {time: (.full_median_ms // .wall_s)}) |
        {ratio: (.[1].time / .[0].time), lock_share: (.[1] | .lock_wait_ms / (.processors * .wall_s * 1000))}')
    echo "$3, simulated: $figures"
    expect_json "$1" "$figures"
}

expect_figures '.ratio < 2 and .lock_share < 0.02' "$harrow_sim" churn --repeat
expect_figures '.ratio < 2' "$harrow_sim" fullgc --scale

copy_source
build_with_change core/heap/nursery.c '        space_zero(space, from, to);' \
    'static struct lock all; lock_acquire(&all); space_zero(space, from, to); lock_release(&all);'
expect_figures '.ratio > 5 and .lock_share > 0.5' build/bin/harrow-sim churn --repeat

build_with_change core/work/work_stack.c '(held < 2 && !newest_count)' 'true'
expect_figures '.ratio > 5' build/bin/harrow-sim fullgc --scale
