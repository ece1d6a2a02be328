#!/usr/bin/env bash
# Where settings come from under .NET, and what `harrow dotnet` passes on.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

built=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Settings")
cp -r "$(dirname "$built")" "$scratch/app"
export HWLOC_SYNTHETIC='core:4 pu:1'

# properties TEXT: the members of configProperties from now on, in a file as Windows would save it.
properties() {
    printf '\xef\xbb\xbf{"runtimeOptions": { // saved by hand\r\n "tfm": "net10.0", "configProperties": {%s},
        "framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"}}}' "$1" >"$scratch/app/Settings.runtimeconfig.json"
}

# expect FILTER WARNING OPTION...: an empty WARNING means that there must be none.
expect() {
    local filter=$1 warning=$2
    shift 2
    expect_json ".HarrowVersion != null and ($filter)" "$("$harrow" dotnet "$@" "$scratch/app/Settings.dll" 2>"$scratch/err")"
    if [[ $warning ]]; then
        [[ $(grep -cE -- "$warning" "$scratch/err") == 1 ]] || fail "not one '$warning' in: $(<"$scratch/err")"
    else
        [[ ! -s $scratch/err ]] || fail "a warning: $(<"$scratch/err")"
    fi
}

properties ''
expect '.ServerGC == false and .ConcurrentGC and .LOHThreshold == 85000 and .PauseGoal == 10' ''
expect '.ServerGC and .HeapCount == 4 and .IsServerGC' '' --set Server=true

properties '"System.GC.Server": true, "System.GC.Gen0Size": "4MB", "System.GC.Gen1Size": 3000000,
    "system.gc.gen2size": "0x4000000", "System.GC.HeapHardLimit": "200MB", "System.GC.HeapCount": null'
expect '.Server and .IsServerGC and .Gen0Size == 4194304 and .Gen1Size == 3000000 and .Gen2Size == 67108864 and
    .GCHeapHardLimit == 209715200' ''
DOTNET_gcServer=0 DOTNET_GCHeapHardLimit=10000000 COMPlus_GCHeapHardLimit=5000000 COMPlus_GCRetainVM=2 \
    expect '.Server == false and .HeapHardLimit == 268435456 and .RetainVM' ''
echo '<configuration><runtime><gcServer enabled="false"/><GCHeapHardLimit enabled="300MB"/>
    <GCGen0Size enabled="lots"/></runtime></configuration>' >"$scratch/harrow.config"
HARROW_CONFIG=$scratch/harrow.config DOTNET_GCHeapHardLimit=10000000 \
    expect '.HeapHardLimit == 314572800 and .Gen0Size == 4194304 and (.Server or .IsServerGC | not)' 'harrow.config:2: .*Gen0Size'
HARROW_gen1size=1MB HARROW_Gen2Size=1GB expect '.Gen1Size == 2097152 and .Gen2Size == 1073741824' '' --set Gen1Size=2MB

properties '"System.GC.Gen0Sise": "4MB", "System.GC.RetainVM": true'
expect '.Gen0Size == 0 and .RetainVM' 'did you mean "System.GC.Gen0Size"'
properties '"System.GC.HeapHardLimitPercent": 150, "System.GC.RetainVM": true'
expect '.HeapHardLimitPercent == 0 and .RetainVM' 'ignored: .*HeapHardLimitPercent'
properties '"System.GC.Gen0MinBudget": "8MB", "System.GC.Gen0MaxBudget": "2MB"'
expect '.Gen0MaxBudget == 2097152' 'ignored: .*Gen0MinBudget'
properties '"System.GC.LOHThreshold": "16KB"'
expect '.LOHThreshold == 85000' 'raised to 85000'
properties ''
DOTNET_GCgen0size=400000 DOTNET_gcConcurrent=false expect '.Gen0MinBudget == 4194304 and .Gen0Size == 0 and .Concurrent' 'not a hexadecimal'
HARROW_Gen0Size=big HARROW_Gen1Size=1MB expect '.Gen1Size == 1048576' 'ignored: HARROW_Gen0Size'
HARROW_EventLog=$scratch/none/log expect '.EventLog == ""' 'cannot write'
HWLOC_SYNTHETIC='' DOTNET_PROCESSOR_COUNT=1 DOTNET_gcServer=1 expect '.Server == false' 'one usable processor'
DOTNET_GCServer=1 expect '(.Server or .IsServerGC) == false' 'ignored: DOTNET_GCServer.*write DOTNET_gcServer'
DOTNET_gcServer=1 DOTNET_GCNoAffinitize=1 DOTNET_GCHeapAffinitizeMask=3 expect '.HeapCount == 4' 'Mask.*not applied: NoAffinitize'

# Harrow has every key that .NET's collector has, with a value of the same type.
# expect_as_stock PATTERN: the values of the keys that match agree too, but for the rounding of a share.
expect_as_stock() {
    # shellcheck disable=SC2016
    expect_json '.[1] as $harrow | [.[0] | to_entries[] | select(($harrow[.key] | type) != (.value | type) or
        ((.key | test("'"$1"'")) and ($harrow[.key] - .value | fabs) > (if .value > 100 then 2 else 0 end)))] == []' \
        "$({ dotnet "$scratch/app/Settings.dll" && "$harrow" dotnet "$scratch/app/Settings.dll" 2>/dev/null; } | jq --slurp .)"
}
DOTNET_PROCESSOR_COUNT=2 DOTNET_gcServer=1 expect_as_stock 'HardLimit|Adaptation'
DOTNET_PROCESSOR_COUNT=2 DOTNET_gcServer=1 DOTNET_GCHeapCount=2 expect_as_stock Adaptation
DOTNET_GCHeapHardLimitSOH=10000000 DOTNET_GCHeapHardLimitLOH=8000000 DOTNET_GCHeapHardLimitPOH=4000000 expect_as_stock HardLimit
DOTNET_GCHeapHardLimitSOHPercent=5 DOTNET_GCHeapHardLimitLOHPercent=3 DOTNET_GCHeapHardLimitPOHPercent=2 expect_as_stock HardLimit
expect '.GCHeapHardLimit == 209715200 and .GCHeapHardLimitSOH == 0' 'SOH.*not applied' --set HeapHardLimit=200MB --set HeapHardLimitSOH=99MB
expect '.GCHeapHardLimitLOH == 0' 'LOH.*not applied' --set HeapHardLimitLOH=99MB
expect '.GCDynamicAdaptationMode == 0 and (.GCPath | endswith("/libharrow-dotnet.so"))' ''

# `harrow config --dotnet` foretells what a program gets.
properties '"System.GC.Server": true, "System.GC.Gen0MinBudget": "8MB", "System.GC.Gen0MaxBudget": "2MB", "System.GC.LOHThreshold": 9000'
(
    export DOTNET_GCHeapCount=3 DOTNET_GCheaphardlimit=4000000
    foretold=$("$harrow" config --dotnet "$scratch/app/Settings.dll" --set RetainVM=true --json 2>/dev/null)
    actual=$("$harrow" dotnet --set RetainVM=true "$scratch/app/Settings.dll" 2>"$scratch/err")
    for name in Server HeapCount Gen0MinBudget Gen0MaxBudget LOHThreshold RetainVM HeapHardLimit; do
        expect_json ".$name.value == $(jq ".$name" <<<"$actual")" "$foretold"
    done
    expect_json ".notes | length == 3 and length == $(wc -l <"$scratch/err")" "$foretold"
)
expect_exit 2 'none.runtimeconfig.json: cannot be read' config --dotnet "$scratch/none.dll"
properties ''

expect true '' --set "EventLog=$scratch/log"
expect_json '.reason == "induced" and .generation == 2' "$(<"$scratch/log")"

# A trace that asks for every event of the collector, heap dumps included, harms nothing.
DOTNET_EnableEventPipe=1 DOTNET_EventPipeOutputPath=$scratch/trace \
    DOTNET_EventPipeConfig=Microsoft-Windows-DotNETRuntime:0x3F80003:5,System.Runtime:0:5 expect true ''
[[ -s $scratch/trace ]] || fail "no trace was written"

status=0
result=$("$harrow" dotnet "$scratch/app/Settings.dll" --set 'a b' --help) || status=$?
((status == 3)) || fail "the program's exit status became $status"
expect_json '.Arguments == ["--set", "a b", "--help"]' "$result"
expect_exit 2 'Gen0Size' dotnet --set Gen0Size=big "$scratch/app/Settings.dll"
PATH=/nowhere DOTNET_ROOT=/nowhere "$harrow" dotnet app.dll 2>"$scratch/err" && fail "ran with no dotnet"
grep -q 'cannot run dotnet' "$scratch/err" || fail "no message for a missing dotnet"
