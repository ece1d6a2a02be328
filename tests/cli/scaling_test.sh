#!/usr/bin/env bash
# bench/scaling, and what `harrow report` makes of its results and of other simulated ones.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

build=$1
scaling() {
    "$SOURCE_DIR/bench/scaling" --build "$build" "$@" 2>"$scratch/progress"
}

# expect_text PATTERN FILE
expect_text() {
    grep -qE -- "$1" "$2" || fail "no '$1' in: $(<"$2")"
}

# expect_status STATUS ARGUMENT...
expect_status() {
    local status=0
    scaling "${@:2}" || status=$?
    ((status == $1)) || fail "bench/scaling ${*:2}: exit status $status, not $1: $(<"$scratch/progress")"
}

# A real run, whose times may be anything.
scaling --real -o "$scratch/real.html" --processors 1 --workloads documents --work growing --length 2 --runs 2
expect_json '.results | length == 1 and (.[0] | .simulated == false and .runs == 2 and .repeat == 2 and .heaps == 1
    and .speedup == 1 and (has("remote_bytes") | not))' "$(<"$scratch/real.json")"
"$harrow" report "$scratch/real.json" &>"$scratch/text"
! grep -qi simulated "$scratch/text" || fail "a real run is called simulated"

expect_status 2 --workloads nothing
expect_status 2 --processors 129
expect_status 2 --real --processors 100000
expect_status 2 -o "$scratch/same.json"

# Odd results.
odd() {
    jq "$1" "$scratch/real.json" >"$scratch/odd.json"
}
for change in '.results = 1' '.results[0] = null' '.results[0].work = "some"' '.results[0].processors = "1"'; do
    odd "$change"
    expect_exit 2 'scaling results' report "$scratch/odd.json"
done
odd '.results[0] |= {workload, work, processors, time_ms: "7", speedup: [], settings: 1, pause_kinds: {young: 1}}'
expect_exit 0 '^ +1( +-){8}$' report "$scratch/odd.json"
expect_exit 0 '"growing",1,' report "$scratch/odd.json" --csv
scaling --from "$scratch/odd.json" --markdown >"$scratch/tables"
expect_text '^\| documents \|  \|$' "$scratch/tables"

# Under a sanitizer the simulations take minutes, and the script is no different.
[[ -z $SANITIZERS ]] || exit 0

scaling -o "$scratch/sim.html" --processors 1,2,4 --nodes 2 --workloads trees --jobs 1 --markdown >"$scratch/tables"
results=$(<"$scratch/sim.json")
expect_json '.kind == "scaling" and .interrupted == false and ([.results[] | [.work, .processors, .nodes, .repeat]] ==
    [["growing", 1, 1, 7], ["growing", 2, 2, 14], ["growing", 4, 2, 28],
     ["fixed", 1, 1, 112], ["fixed", 2, 2, 112], ["fixed", 4, 2, 112]])' "$results"
# shellcheck disable=SC2016
expect_json 'def near(a; b): (a / b - 1 | fabs) < 0.01;
    .results as [$one, $two, $four, $_, $fixed_two, $fixed_four] |
    $one.backend == "workstation" and $two.time_ratio == 1 and $four.heaps == 4 and $four.remote_bytes > 0 and
    near($four.time_ratio; $four.wall_s / $two.wall_s) and near($four.efficiency; 1 / $four.time_ratio) and
    near($fixed_four.speedup; $fixed_two.wall_s / $fixed_four.wall_s) and
    near($fixed_four.efficiency; $fixed_four.speedup / 2) and
    near($four.lock_share; $four.lock_wait_ms / 4000 / $four.wall_s) and
    near($four.pause_kinds.young.shares | add; 1) and
    all(.results[]; .simulated and (has("work_in_pauses") | not))' "$results"
expect_text '^Simulated, with fixed work: speed-up against 2 processors' "$scratch/tables"
expect_text "^\| trees \| [0-9.]+ \| 1.00 \| $(LC_ALL=C printf %.2f "$(jq '.results[5].speedup' <<<"$results")") \|$" "$scratch/tables"
scaling --from "$scratch/sim.json" -o "$scratch/again.html" --markdown | cmp - "$scratch/tables"
cmp "$scratch/sim.html" "$scratch/again.html"

# Every form of output says what is simulated, and only that.
"$harrow_sim" bench trees --size small --json >"$scratch/one.json"
"$harrow" bench trees --size small --json >"$scratch/other.json"
inputs=("$scratch"/{sim,real,one,other}.json)
"$harrow" report "${inputs[@]}" 2>"$scratch/notes" | grep '\.json: ' >"$scratch/text"
diff - "$scratch/text" <<<$'sim.json: scaling, simulated\nreal.json: scaling\none.json: bench, simulated\nother.json: bench'
expect_text 'leaves out memory bandwidth' "$scratch/notes"
expect_json '[.results[].simulated] == [range(6) | true] + [false, true, null] and .findings == [] and (.notes | length) == 1' \
    "$("$harrow" report "${inputs[@]}" --json 2>/dev/null)"
[[ $("$harrow" report "${inputs[@]}" --csv 2>/dev/null | cut -d, -f23 | xargs) == 'simulated true true true true true true false true' ]] ||
    fail "the CSV does not say which rows are simulated"

# The run on 8 processors is judged by the memory of that on 1. A fullgc workload is compared by its collections.
scaling -o "$scratch/tight.html" --processors 1,8 --workloads fullgc --work growing --memory 64
expect_json '.results | .[0].time_ms == .[0].full_median_ms and (.[1].skipped | test("64 MiB are available"))' "$(<"$scratch/tight.json")"
expect_text 'has 1 skipped run, fullgc' "$scratch/progress"

expect_status 1 -o "$scratch/bad.html" --processors 2 --workloads trees --work growing --set NoSuchSetting=1
expect_json '.results[0] | .failed and (.error | test("NoSuchSetting"))' "$(<"$scratch/bad.json")"
expect_exit 0 'FAILED: .*NoSuchSetting' report "$scratch/bad.json"

# A run that is stopped leaves a page of what had finished.
"$SOURCE_DIR/bench/scaling" --build "$build" -o "$scratch/cut.html" --processors 2 --workloads trees --work growing \
    --runs 1000 2>"$scratch/cut" &
until [[ -s $scratch/cut ]]; do sleep 0.05; done
kill $!
! wait $! || fail "an interrupted run succeeded"
expect_json '.interrupted and .results[0].time_ratio == 1' "$(<"$scratch/cut.json")"
grep -q 'cut.json is from a run that was interrupted' "$scratch/cut.html" || fail "the page does not say that it is incomplete"
