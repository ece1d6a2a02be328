#!/usr/bin/env bash
# A run of harrow-sim depends on its command line alone, and its machine is what that says.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"
harrow=$harrow_sim

# expect_replay ARGUMENT...: the environment's size and the real processor move the process's own addresses and times.
expect_replay() {
    local first
    first=$("$harrow" "$@" --seed 5 --json)
    expect_json '.simulated and (.schedule_digest | test("^[0-9a-f]{16}$")) and .gen_collections[0] > 0' "$first"
    [[ $(PADDING=$(printf '%777s' '') "$harrow" "$@" --seed 5 --json) == "$first" ]] || fail "$* does not replay"
    expect_json ".schedule_digest != $(jq .schedule_digest <<<"$first")" "$("$harrow" "$@" --seed 9 --json)"
}

small=(--size small --threads 2 --set Gen0Size=256KB)
expect_replay bench trees --size small --processors 1 --set Gen0Size=1MB
expect_replay bench cache "${small[@]}" --processors 8 --nodes 2 --set Server=true --set Gen2Size=256KB
expect_replay stress --processors 4 --operations 5000 --set Server=true --set Gen0Size=64KB

# Stacks and large blocks of malloc come and go here, at addresses that the kernel chooses afresh for each run.
busy=(stress --json --operations 12000 --threads 64 --seed 21 --cost nominal --processors 64 --nodes 2 --switches narrow)
[[ $(for _ in {1..6}; do "$harrow" "${busy[@]}"; done | sort -u | wc -l) == 1 ]] || fail "${busy[*]} does not replay"

bench() {
    "$harrow" bench --cost nominal "$@" --json
}

# expect_against FILTER JSON ARGUMENT...: the filter gets both results, as .[0] and .[1].
expect_against() {
    expect_json "$1" "[$2, $(bench "${@:3}")]"
}

expect_json '.processors == 2 and .checksum_verified and .work_in_pauses.copied_byte > 0 and .work_in_pauses.card > 0' \
    "$(bench splay "${small[@]}")"

# So little survives that the collector does the same on any machine.
steady=(churn --size small --threads 1 --set Gen0Size=1MB)
usual=$(bench "${steady[@]}")
expect_against '.[1].pause_total_ms / .[0].pause_total_ms | . > 3.8 and . < 4.2' "$usual" "${steady[@]}" --slowness 4
expect_against '.[1].wall_s > 2 * .[0].wall_s' "$usual" "${steady[@]}" --fault-slowness 100
expect_against '.[1].pause_total_ms > 2 * .[0].pause_total_ms and .[1].costs_ns.table_byte == 100' "$usual" "${steady[@]}" --cost table_byte=100
expect_against '.[1].wall_s / .[0].wall_s | . > 1.08 and . < 1.2' "$usual" "${steady[@]}" --descheduled 100us

# Threads share one processor, and have one each of eight. Each waits while another holds the one nursery's lock.
churn=(churn --size small --threads 8 --set Gen0Size=64MB --set HugePages=false)
alone=$(bench "${churn[@]}" --processors 1)
expect_against '.[0].wall_s / .[1].wall_s | . > 5 and . < 8.5' "$alone" "${churn[@]}" --processors 8
expect_against '.[1].lock_wait_ms > 10 * .[0].lock_wait_ms and .[0].lock_wait_ms > 0' \
    "$(bench "${churn[@]}" --processors 8 --cost atomic=200)" "${churn[@]}" --processors 8 --cost atomic=2000
expect_json '.heaps == 128 and .threads == 128 and .nodes == 4 and .gen_collections[0] > 0' \
    "$(bench trees --size small --processors 128 --nodes 4 --set Server=true --set Gen0Size=32KB)"

expect_exit 0 'simulated +all of this' bench trees --size small
expect_exit 1 "replay it with: .*bench cache '--set=HeapHardLimit= 16MB'" bench cache '--set=HeapHardLimit= 16MB'
expect_exit 2 'from 1 to 128' bench trees --processors 129
expect_exit 2 'more than the 2 processors' bench trees --nodes 3
expect_exit 2 'steady, often' stress --switches never
expect_exit 2 'KIND=NS' stress --cost cards=1
expect_exit 2 'times as dear' stress --slowness 1000 --fault-slowness 1000
expect_exit 2 'from 0.01 to 1000' stress --slowness nan
