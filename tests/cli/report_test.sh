#!/usr/bin/env bash
# `harrow report`: what it reads, what it refuses, and what it leaves alone. tests/browser has the page.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"
harrow=$(realpath "$harrow")
cd "$scratch"

rows() {
    "$harrow" report "$@" --json 2>/dev/null | jq -c '.results | map(del(.workload))'
}

# A log gives the figures of the run that wrote it, if no cycle is under way at the end.
"$harrow" bench cache --size small --threads 1 --set Gen0Size=256KB --set Gen2Size=64MB --set EventLog=gc.jsonl --json >bench.json
# shellcheck disable=SC2016
expect_json '.results as [$log, $run] | $log.gen_collections == $run.gen_collections and $log.pauses == $run.pauses and
    ($log.pause_total_ms - $run.pause_total_ms | fabs) < 0.001 and $log.pause_p50_ms == $run.pause_p50_ms' \
    "$("$harrow" report gc.jsonl bench.json --json)"
expect_exit 0 'by reason +gen0_budget' report gc.jsonl
expect_exit 0 '^"cache","bench.json","workstation"' report gc.jsonl bench.json --csv
expect_exit 0 'stalls +max [0-9]' report gc.jsonl
expect_json ".results[0] | .stall_max_ms == $(jq --slurp 'map(.stall_max_ms) | max' gc.jsonl) and (has(\"cpu_s\") | not)" \
    "$("$harrow" report gc.jsonl --json)"

# What a release did not measure is shown as missing, and not as 0.
release=$SOURCE_DIR/tests/release/0.1.0-d7576f8
expect_json '.results | length > 1 and all(has("stall_max_ms") or has("cpu_s") | not)' \
    "$("$harrow" report "$release/logs/server.jsonl" "$release/results/compare.json" --json)"
expect_exit 0 '^server +[0-9]+ +[0-9.]+ +- +[0-9]+ +[0-9.]+ +[0-9.]+ +- +[0-9]+ ' report "$release/results/compare.json"

# Files as people save them, and pipes.
{ printf '\xef\xbb\xbf'; sed 's/$/\r\n/' gc.jsonl; } >windows.txt
[[ $(rows windows.txt) == "$(rows gc.jsonl)" ]] || fail "a byte-order mark or CRLF changed the log"
[[ $(rows <(cat gc.jsonl)) == "$(rows gc.jsonl)" ]] || fail "a pipe changed the log"
sed 's|"allocated_bytes":|/** a **/ &|; s|"pinned_objects":|/* b */ &|' gc.jsonl >commented.jsonl
[[ $(rows commented.jsonl) == "$(rows gc.jsonl)" ]] || fail "a comment changed the log"
head -c -200 gc.jsonl >cut.jsonl
{ cat cut.jsonl; echo; } >cut-and-saved.jsonl
for cut in cut.jsonl cut-and-saved.jsonl; do
    [[ $(rows $cut) == "$(rows <(head -n -1 gc.jsonl))" ]] || fail "$cut was not read up to the cut"
    expect_exit 0 "$cut is cut off" report $cut --json
done
expect_exit 0 'several runs' report <(cat gc.jsonl gc.jsonl) --json

# A log long enough to be shared among threads is read in order, keeps its one spike, and makes a small page.
jq -nc 'range(1; 20001) | {version: 1, index: ., generation: 0, start_ms: (. * 100),
    pause_ms: (if . == 12345 then 77.5 else 0.25 end)}' >long.jsonl
expect_json '.notes == [] and (.results[0] | .pauses == 20000 and .pause_max_ms == 77.5)' \
    "$("$harrow" report long.jsonl --json -o long.html)"
grep -qF '[1234.5,77.5,12345]' long.html || fail "the page lost the spike"
(($(wc -c <long.html) < 300000)) || fail "the page is large"
sed '15000s/.\{9\}$//; 16000s/.*/oops/' long.jsonl >broken.jsonl
expect_exit 2 'broken.jsonl:15000: not a line' report broken.jsonl

# The sizes after a background collection are drawn where its sweep ended.
"$harrow" report -o background.html <(jq -nc '{version: 1, index: 1, generation: 2, background: true, start_ms: 1000,
    pause_ms: 1, background_mark_ms: 2000, background_sweep_ms: 500, after_bytes: {gen2: 1048576}}')
grep -qF '"after_mib":[[3.5,1]]' background.html || fail "a background collection's sizes are misplaced"

# A long pause can be looked up in the log.
jq -nc '{version: 1, index: 4321, generation: 2, background: true, reason: "induced", start_ms: 0, pause_ms: 9,
    pauses: [{start_ms: 0, pause_ms: 1}, {start_ms: 11002, pause_ms: 9}]}' >cycle.jsonl
expect_json '.longest_pauses["cycle.jsonl"] | map([.start_s, .index, .background]) == [[11.002, 4321, true], [0, 4321, true]]' \
    "$("$harrow" report cycle.jsonl --json)"
expect_exit 0 'longest +9.00 ms at 11.002 s, index 4321, background gen2, induced' report cycle.jsonl
expect_exit 0 'longest +9.00 ms at 11.002 s, blocking gen2, induced' report <(jq -c 'del(.index, .background)' cycle.jsonl)

# Shards, in any order or in one file, give the rows of the whole sweep.
sweep=(sweep 'Gen0Size=1MB,2MB,3MB,4MB' cache gcbench --size small --threads 1 --runs 1 --json)
for shard in 1 2 3; do "$harrow" "${sweep[@]}" --shard $shard/3 >$shard.json 2>/dev/null; done
expect_json '.notes == [] and [.results[] | .workload + .settings.Gen0Size] ==
    [("cache", "gcbench") | . + ("1MB", "2MB", "3MB", "4MB")]' "$("$harrow" report 3.json 1.json 2.json --json)"
{ printf '\xef\xbb\xbf'; jq . 2.json 3.json 1.json | sed 's/$/\r/'; } >all.json
[[ $(rows all.json | jq 'map(.wall_s)') == "$(rows [123].json | jq 'map(.wall_s)')" ]] || fail "all.json differs"
expect_json '(.results | length) == 4 and (.notes | join(" ") | test("shard 1 .* repeated.*missing shards 2, 3 of 3"))' \
    "$("$harrow" report 1.json 1.json --json 2>/dev/null)"

# refuses PATTERN: the file comes on standard input.
refuses() {
    cat >bad
    expect_exit 2 "bad.*$1" report gc.jsonl bad -o page.html
    [[ ! -e page.html ]] || fail "a page was written from bad input"
}
refuses 'is empty' </dev/null
refuses 'not JSON' <"$harrow"
refuses 'not JSON' <<<'workload,wall_s'
refuses 'not an event log, or' <<<'{"Server": true}'
refuses 'not an event log, or' <<<'{"kind": "sweep", "results": [7]}'
refuses 'not an event log, or' <<<'{"workload": "w", "wall_s": 1, "pauses": NaN}'
refuses 'version 1' <<<'{"version": 2, "pause_ms": 1}'
refuses 'bad JSON' <<<'{"a" 1}'
refuses 'too deep' <<<"{\"a\": $(printf '[%.0s' {1..100})"
head -c 300 1.json | refuses 'ends in the middle'
expect_exit 2 'no such file' report missing.jsonl
expect_exit 2 'is a directory' report .
mapfile -t many < <(yes cut.jsonl | head -n 65)
expect_exit 2 'at most 64' report "${many[@]}"
expect_exit 0 'pauses +total' report <(echo '{"version":1,"pause_ms":1e999,"generation":-4,"start_ms":"x","pauses":3}')

# No input is overwritten, under any name, and nor is a log that a wildcard put after -o.
cp windows.txt kept
ln -s windows.txt link.html
for output in windows.txt link.html gc.jsonl; do
    expect_exit 2 'will not be overwritten' report windows.txt -o $output
done
cmp windows.txt kept
expect_exit 1 'cannot write' report gc.jsonl -o missing/page.html
