#!/usr/bin/env bash
# Events, counters and heap dumps, through the tools that people use.
# The long tests run the same checks on .NET's own collector, which must pass too.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

program=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Diagnostics")

expect_events() {
    tool trace collect --providers Microsoft-Windows-DotNETRuntime:0x1:5 --output "$scratch/trace" \
        -- "${run[@]}" "$program" collect "$scratch/counts" >"$scratch/out" || fail "dotnet-trace: $(<"$scratch/out")"
    # shellcheck disable=SC2016
    expect_json '.[0] as $program | .[1] as $trace
        | $program.Listened == $program.Counted and $trace.Collections == $program.Counted
        and $program.Counted[2] >= 6 and $trace.Background >= 1 and $trace.Unfinished == 0
        and $trace.LastHeapBytes == $program.LastHeapBytes and $trace.HeapCount >= 1
        and ($program.TickedBytes / $program.AllocatedBytes | . > 0.9 and . < 1.1)' \
        "$(dotnet "$program" read "$scratch/trace" | jq --slurp . "$scratch/counts" -)"
}

# The storm follows a calm, so an average over the process's life would stay under 70.
expect_storm() {
    tool counters collect --counters 'EventCounters\System.Runtime[time-in-gc]' --format json --output "$scratch/counters.json" \
        -- "${run[@]}" "$program" storm >"$scratch/out" || fail "dotnet-counters: $(<"$scratch/out")"
    expect_json '[.Events[].value] | max >= 80' "$(<"$scratch/counters.json")"
}

expect_heap_dump() {
    local pid input
    coproc subject { "${run[@]}" "$program" plant; }
    read -r pid <&"${subject[0]}"
    input=${subject[1]}
    tool gcdump report --process-id "$pid" >"$scratch/report"
    exec {input}>&-
    wait
    grep -qE '^ *[0-9]+ +12,?345 +Planted ' "$scratch/report" || fail "not 12345 of Planted in: $(grep Planted "$scratch/report")"
}

for collector in $(if_long stock '') workstation server; do
    echo "$collector"
    choose_collector "$collector"
    expect_events
    expect_heap_dump
    [[ $collector == server ]] || expect_storm
done
