#!/bin/bash
# `harrow config` from the outside: its table, its JSON, its exit status, and the profiles.
set -euo pipefail
harrow=$1/bin/harrow
profiles=$SOURCE_DIR/config/profiles

# expect STATUS PATTERN ARGUMENT...
expect() {
    local wanted=$1 pattern=$2 status=0 output
    shift 2
    output=$("$harrow" config "$@" 2>&1) || status=$?
    if [[ $status != "$wanted" ]] || ! grep -Eq -- "$pattern" <<<"$output"; then
        printf 'harrow config %s: wanted status %s and /%s/, got %s:\n%s\n' \
            "$*" "$wanted" "$pattern" "$status" "$output"
        exit 1
    fi
}

for profile in "$profiles"/*; do
    expect 0 "$(basename "$profile"):[0-9]" "$profile"
done

expect 0 '^Gen1Size +2MB +2MB +textbook.json:4$' "$profiles/textbook.json"
expect 0 '^LOHThreshold +1MB +256KB +--set$' --set LOHThreshold=1MB
expect 0 'note: CpuGroup' --set CpuGroup=true
HARROW_CONFIG=$profiles/textbook.json expect 0 '^Gen2Size +10MB'

expect 0 '"Gen0Size":\{"requested":262144,"value":262144,"origin":"textbook.json:3"\}' \
    --config "$profiles/textbook.json" --json
expect 0 '"Server":\{"requested":null,"value":false,"origin":"default"\}' --json
expect 0 '"PauseGoal":\{"requested":0.5,' --set PauseGoal=500us --json
export HWLOC_SYNTHETIC='core:4 pu:1'
expect 0 '"PauseGoal":\{"requested":null,"value":10,' "$profiles/workstation.json" --json
expect 0 '"PauseGoal":\{"requested":null,"value":50,' "$profiles/server.json" --json
expect 0 '"PauseGoal":\{"requested":null,"value":0,' "$profiles/server-blocking.json" --json
expect 0 '"PauseGoal":\{"requested":null,"value":0,' --set Concurrent=false --json
expect 0 '"Concurrent":\{"requested":true,"value":true,.*"notes":\[\]' "$profiles/server-low-latency.json" --json
unset HWLOC_SYNTHETIC
expect 0 '"RegionSize":\{"requested":4194304,"value":null' --set RegionSize=4MB --json

expect 2 ': --set: Gen0Size cannot be' --set Gen0Size=banana
expect 2 'did you mean "Server"' --set Sever=true
expect 2 'Gen0MinBudget' --set Gen0MinBudget=8MB --set Gen0MaxBudget=4MB
expect 2 'not both' "$profiles/server.json" --config "$profiles/server.json"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
file=$scratch/app.runtimeconfig.json

for comment in '/** a **/' '/***/' '/* " */' $'// a\r'; do
    printf '{"runtimeOptions": {"configProperties": {%s "System.GC.ConserveMemory": 7, /* b */\n"c": "/*"}}}' "$comment" >"$file"
    expect 0 '^ConserveMemory +7 ' "$file"
    expect 0 '^ConserveMemory +7 ' --dotnet "$file"
done
printf '{\n"a": 1 "b": 2}' >"$file"
expect 2 'app.runtimeconfig.json:2: not valid JSON' --dotnet "$file"
