#!/usr/bin/env bash
# `harrow sweep`: the grid, its shards, commands as workloads, and what becomes of runs that go wrong.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

grid=('gen0size=256KB,8MB' 'Concurrent=true, false' trees --size small --threads 1 --runs 2)
whole=$("$harrow" sweep "${grid[@]}" --json)
expect_json '[.results[].settings | .Gen0Size + " " + .Concurrent] == ["256KB true", "256KB false", "8MB true", "8MB false"]' "$whole"
expect_json '.results | .[0].pauses > 8 * .[2].pauses and .[0].verdict == "baseline" and
    all(.runs == 2 and .wall_ratio_low <= .wall_ratio and .wall_ratio <= .wall_ratio_high)' "$whole"
shards=$(for shard in 1 2 3; do "$harrow" sweep "${grid[@]}" --json --shard "$shard/3"; done | jq --slurp .)
expect_json "([.[].results[].configuration] | sort) == $(jq '[.results[].configuration] | sort' <<<"$whole")" "$shards"

# The command's own output is dropped, and our settings beat a variable that is spelt otherwise.
program=("$1/bin/harrow-lisp" "$SOURCE_DIR/examples/lisp/programs/closures.lisp")
result=$(HARROW_GEN0SIZE=1GB "$harrow" sweep Gen0Size=16KB,1GB --runs 1 --json -- "${program[@]}")
expect_json '.results | .[0].gen_collections[0] > .[1].gen_collections[0] and all(.wall_s > 0 and .max_rss_mib > 0)' "$result"
expect_json '.results | all(.cpu_s > 0 and .stall_max_ms >= .pause_max_ms and (has("max_us") | not))' "$result"

# expect_stall MS LINE...: a command that logs these lines has that longest stall.
expect_stall() {
    local expected=$1
    shift
    printf '%s\n' "$@" >"$scratch/log"
    # shellcheck disable=SC2016
    expect_json ".results[0].stall_max_ms == $expected" \
        "$("$harrow" sweep Server=false --runs 1 --json -- sh -c 'cp "$0" "${HARROW_EventLog%/*}/1"' "$scratch/log")"
}
event='"version": 1, "pause_ms": 2, "pauses": [{"pause_ms": 2}]'
expect_stall 9 "{$event, \"stall_max_ms\": 9}" "{$event, \"stall_max_ms\": 3}"
expect_stall 1 "{$event, \"stall_max_ms\": 1}"

# expect_failed_runs PATTERN OPTION...
expect_failed_runs() {
    local pattern=$1 status=0
    shift
    result=$("$harrow" sweep Server=false,true --json "$@" 2>/dev/null) || status=$?
    ((status == 1)) || fail "exit status $status for failed runs of $*"
    expect_json ".results | length == 2 and all(.failed and .wall_s == null and (.error | test(\"$pattern\")))" "$result"
}
expect_failed_runs 'never used Harrow' -- true
expect_failed_runs 'exit status 3: why' -- sh -c 'echo why >&2; exit 3'
expect_failed_runs 'cannot start' -- "$scratch/missing"
expect_failed_runs 'timed out' --timeout 1 -- sleep 600

ln -s "${program[0]}" "$scratch/=SUM(A1),\"x\""
result=$(PATH=$scratch:$PATH "$harrow" sweep Server=false --runs 1 --csv -- '=SUM(A1),"x"' "${program[1]}")
[[ $result == workload,*$'\n'"\"'=SUM(A1),\"\"x\"\" "* ]] || fail "a formula reached the CSV: $result"
[[ $result == *',max_rss_mib,error,"Server",stall_max_ms,cpu_s,'*$'\n'*',"false",'[0-9]*,[0-9]* ]] || fail "the CSV's last columns: $result"

# The command interrupts the sweep in its fourth run, as Ctrl-C would.
status=0
# shellcheck disable=SC2016
result=$("$harrow" sweep Server=false,true --json -- sh -c 'echo >>"$0"; [ "$(wc -l <"$0")" = 4 ] && kill -TERM $PPID && sleep 600; exec "$@"' \
    "$scratch/runs" "${program[@]}" 2>/dev/null) || status=$?
((status == 130)) || fail "exit status $status after an interruption"
expect_json '.interrupted and [.results[] | .runs, .failed] == [1, false, 2, false]' "$result"

expect_exit 2 'did you mean' sweep Gen0Sise=1MB,2MB
expect_exit 2 'Gen0Size' sweep Gen0Size=1MB,lots
expect_exit 2 'given twice' sweep Server=true server=false
expect_exit 2 'name a setting' sweep trees
expect_exit 2 'from 1 to 2' sweep Server=true --shard 3/2
expect_exit 2 'at most 4096' sweep Gen{0,1,2}Size="$(seq -s, -f %.0fMB 17)"
expect_exit 2 'not for a command' sweep Server=true --threads 2 -- true
