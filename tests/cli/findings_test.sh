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
expect_json '.findings[0] | .try == "Gen0Size=8MB" and
    (.text | test("fastest, 64MB, took 0.50 .* up to 39.9 ms .* tied with 8MB; 8MB takes the least memory, 41 MiB"))' "$("$harrow" report a.json --json)"
expect_exit 0 '^64MB .* 39.90 ' report a.json
expect_json '[.findings[].subject] == ["a.json: w", "b.json: w"]' "$("$harrow" report a.json b.json --json)"

line='{version: 1, index: 1, generation: 0, reason: "gen0_budget", start_ms: 10, pause_ms: 5, heaps: 1, dirty_cards: 7,
    before_bytes: {gen0: 8388608}, budget_bytes: [2097152, 0, 0], survived_bytes: [3145728, 0, 0], committed_bytes: 10485760,
    pauses: [{start_ms: 10, pause_ms: 5, phase_ms: {stop: 1, copy: 4}}]}'
jq -nc "$line" >one.jsonl
result=$("$harrow" report one.jsonl --json)
expect_json '.findings[0] | .try == "Gen0Size=32MB" and (.text | test("8.00 MiB"))' "$result"
expect_json '.longest_pauses["one.jsonl"] == [{start_s: 0.01, pause_ms: 5, generation: 0, reason: "gen0_budget", phase: "copy",
    phase_ms: 4, cause: "3.0 MiB of young objects survived, and 7 cards were dirty"}]' "$result"

jq -c '.end_ms = 113' one.jsonl >slow.jsonl
jq -c '.end_ms = 100 | .committed_bytes *= 2' one.jsonl >fast.jsonl
expect_exit 0 'fast.jsonl is better for time \(0.1 against 0.113 s\); they are alike .* slow.jsonl is better for memory \(10 against 20' report slow.jsonl fast.jsonl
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
