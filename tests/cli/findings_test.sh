#!/usr/bin/env bash
# What `harrow report` says agrees with the input that it was given.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"
harrow=$(realpath "$harrow") subject=$(realpath "$1/tests/control_subject")
cd "$scratch"

# sweep NAME RATIO MIB...: each row has runs whose longest pauses are 19.2 ms in the middle and 39.9 at most.
sweep() {
    jq -n '{kind: "sweep", results: [$ARGS.positional | range(0; length; 3) as $i | .[$i:$i + 3] | (.[1] | tonumber) as $ratio |
        {workload: "w", configuration: .[0], settings: {Gen0Size: .[0]}, runs: 6, wall_s: $ratio, wall_ratio: $ratio,
         wall_ratio_low: ($ratio - 0.03), wall_ratio_high: ($ratio + 0.03), max_rss_mib: (.[2] | tonumber),
         pause_max_ms: 19.2, max: {pause_max_ms: 39.9}, verdict: (if $i == 0 then "baseline" else "faster" end)}]}' --args "$@"
}
sweep 1MB 1 30 8MB 0.51 41 64MB 0.5 94 2MB 0.8 10 >a.json
sweep 1MB 1 30 8MB 0.9 41 >b.json
expect_json '.findings[0] | .try == "Gen0Size=8MB" and (.text | test("64MB, took 0.50 .* up to 39.9 ms .* " +
    "More runs are needed to tell it from 8MB. 8MB came within 5% of its time, in 41 MiB"))' "$("$harrow" report a.json --json)"
expect_exit 0 '^64MB .* 39.90 ' report a.json
expect_json '[.findings[].subject] == ["a.json: w", "b.json: w"]' "$("$harrow" report a.json b.json --json)"

# A lean row whose interval is too wide to say anything is no tie, and one without a clear verdict is no winner.
jq '.results[3] += {wall_s: 2.6, wall_ratio: 2.6, wall_ratio_low: 0.2, wall_ratio_high: 9, verdict: "no clear difference"} |
    .results[2] += {wall_ratio: 0.4, wall_ratio_low: 0.1, wall_ratio_high: 1.5, verdict: "no clear difference"}' a.json >wide.json
expect_json '.findings | length == 1 and .[0].try == "Gen0Size=8MB" and
    (.[0].text | test("verdict, 8MB, took 0.51 .* More runs are needed to tell it from 64MB, 2MB.$"))' "$("$harrow" report wide.json --json)"

jq '.results[1].max.wall_s = 0.6 | .results[3].min.wall_s = 2' wide.json >parted.json
expect_exit 0 'More runs are needed to tell it from 64MB.$' report parted.json

# A suggestion can be pasted after `harrow bench`, and stays text in a shell.
jq '.results[1].settings += {Server: "false", EventLog: "it\u0027s $(touch run).jsonl"}' a.json >several.json
eval "\"\$harrow\" bench churn --size small $("$harrow" report several.json | sed -n 's/^ *Try //p')" >/dev/null
[[ ! -e run ]] || fail "the shell ran a part of a suggestion"
expect_json '.budget_bytes[0] == 8388608' "$(head -n 1 "it's \$(touch run).jsonl")"

# curve NAME SECONDS...: for limits of 16, 32, 64 and 128MB. 0 is a failure.
curve() {
    jq -n '$ARGS.positional as [$name] | $ARGS.positional[1:] | to_entries[] | (.value | tonumber) as $time | (16 * pow(2; .key)) as $limit |
        {workload: "w", configuration: "\($name) HeapHardLimit=\($limit)MB", settings: {HeapHardLimit: "\($limit)MB"},
         heap_limit_bytes: ($limit * 1048576)} + if $time == 0 then {failed: true, error: "out of memory"} else
        {wall_s: $time, wall_ratio: $time, wall_ratio_low: ($time * 0.9), wall_ratio_high: ($time * 1.1)} end' --args "$@"
}
{ curve early 0 1.05 1.2 1; curve late 5 1.2 1.08 1; curve falling 8 4 2 1; curve hopeless 0 0 0 0; } | jq -s '{kind: "compare", results: .}' >curves.json
result=$("$harrow" report a.json curves.json --json)
# shellcheck disable=SC2016
expect_json '.results as $rows | [.knees[] | [.configuration, .limit_bytes / 1048576, $rows[.row].wall_s]] ==
    [["early", 32, 1.05], ["late", 64, 1.08], ["falling", 128, 1]]' "$result"
expect_json '[.findings[] | select(.text | test("knee"))] | map(.try) == ["HeapHardLimit=" + ("32MB", "64MB", "128MB")] and
    (.[0].text | test("failed in 16 MiB.$")) and (.[1].text | test("More runs are needed to tell it from 32 MiB.$")) and
    (.[2].text | test("In 64 MiB it took 2.00 times as long as at best. No larger limit was tried"))' "$result"
expect_json '.knees == []' "$("$harrow" report a.json --json)"
# A run with no limit shows that the curve has not yet flattened.
curve flat 5 4.8 1 | jq -s '.[2] |= (del(.heap_limit_bytes) | .configuration = "flat HeapHardLimit=none") | {kind: "sweep", results: .}' >none.json
expect_json '.knees == []' "$("$harrow" report none.json --json)"

line='{version: 1, index: 1, generation: 0, reason: "gen0_budget", start_ms: 10, pause_ms: 5, heaps: 1, dirty_cards: 7,
    before_bytes: {gen0: 8388608}, budget_bytes: [2097152, 0, 0], survived_bytes: [3145728, 0, 0], committed_bytes: 10485760,
    pauses: [{start_ms: 10, pause_ms: 5, phase_ms: {stop: 1, copy: 4}}]}'
jq -nc "$line" >one.jsonl
result=$("$harrow" report one.jsonl --json)
expect_json '.findings[0] | .try == "Gen0Size=32MB" and (.text | test("8.00 MiB"))' "$result"
expect_json '.longest_pauses["one.jsonl"] == [{start_s: 0.01, pause_ms: 5, index: 1, generation: 0, background: false,
    reason: "gen0_budget", phase: "copy", phase_ms: 4, cause: "3.0 MiB of young objects survived, and 7 cards were dirty"}]' "$result"

jq -c '.end_ms = 113' one.jsonl >slow.jsonl
jq -c '.end_ms = 100 | .committed_bytes *= 2' one.jsonl >fast.jsonl
expect_exit 0 'fast.jsonl is better for time \(0.1 against 0.113 s\); slow.jsonl is better for memory \(10 against 20 .* pauses, they are alike' report slow.jsonl fast.jsonl
jq -c '.stall_max_ms = 9' slow.jsonl >stalled.jsonl
jq -c '.stall_max_ms = 3 | .pauses[0].pause_ms = 7' fast.jsonl >paused.jsonl
expect_exit 0 'paused.jsonl is better for the longest stall .* stalled.jsonl is better for the longest pause \(5 against 7 ms' report stalled.jsonl paused.jsonl
expect_exit 0 'times cannot be compared' report one.jsonl fast.jsonl

# The end is logged at harrow_destroy, and at an exit without it. No line is added for it.
HARROW_EventLog=ended.jsonl "$subject" 24 </dev/null
HARROW_EventLog=exited.jsonl HARROW_HeapHardLimit=16MB "$subject" 24 </dev/null || true
for log in ended.jsonl exited.jsonl; do
    expect_json 'all(has("pause_ms")) and (.[:-1] | all(.end_ms == null)) and .[-1].end_ms > .[-1].start_ms' "$(jq --slurp . $log)"
done
tr '\n' '\r' <ended.jsonl >returns.jsonl
expect_json '.results | map(del(.workload)) | .[0] == .[1]' "$("$harrow" report ended.jsonl returns.jsonl --json)"
expect_exit 2 'not a line' report <(cat one.jsonl; cat one.jsonl one.jsonl | tr -d '\n')

expect_exit 2 'too many small values' report <(echo '{"kind": "sweep", "results": ['; yes '{},')
{ printf '<configuration><runtime><gcServer'; seq -f ' a%.0f=""' 90000 | tr -d '\n'; echo '/></runtime></configuration>'; } >many.config
expect_exit 2 'many.config' config many.config
