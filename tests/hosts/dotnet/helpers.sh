# shellcheck shell=bash
# Sourced by the tests that run C# programs. `dotnet` must be on PATH: see use_dotnet and use_dotnet_extras in
# ci/packages.sh.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

programs=$1/dotnet
export HARROW_ControlDirectory=$scratch/control
export DOTNET_EXTRAS=${DOTNET_EXTRAS:-${XDG_CACHE_HOME:-$HOME/.cache}/harrow}
export DIAGNOSTIC_TOOLS=$DOTNET_EXTRAS/diagnostics/libexec/dotnet-diagnostics
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1

# build_program FOLDER: builds its project on the stock collector, and prints the path of the assembly.
build_program() {
    local name
    name=$(basename "$1")
    mkdir -p "$programs"
    flock "$programs/$name.lock" dotnet build "$1" --configuration Release --verbosity quiet --disable-build-servers \
        --artifacts-path "$programs/artifacts" --output "$programs/$name" >&2 || fail "$name does not build"
    echo "$programs/$name/$name.dll"
}

# compile_for VERSION NAME [SOURCE...]: compiles the program, or those sources in place of its own,
# against that runtime, and prints the path of the assembly.
compile_for() {
    local folder=$SOURCE_DIR/tests/hosts/dotnet/$2 output built compiler file reference_options=() sources=("${@:3}")
    output=$scratch/$1/$(basename "${3:-$2}" .cs)
    (($# > 2)) || sources=("$folder"/*.cs)
    compiler=$(dotnet --list-sdks | sed -n 's|^\(10\.[^ ]*\) \[\(.*\)\]|\2/\1/Roslyn/bincore/csc.dll|p' | tail -n 1)
    built=$(build_program "$folder") || return
    mkdir -p "$scratch/$1"
    for file in "$DOTNET_EXTRAS/dotnet$1"/lib/dotnet/shared/Microsoft.NETCore.App/*/System.*.dll; do
        reference_options+=("-reference:$file")
    done
    dotnet "$compiler" -nologo -nostdlib -unsafe -optimize -warnaserror "-out:$output.dll" "${reference_options[@]}" \
        "${sources[@]}" "$programs/artifacts/obj/$2/release/$2.GlobalUsings.g.cs" >&2 || return
    jq ".runtimeOptions |= (.tfm = \"net$1.0\" | .framework.version = \"$1.0.0\")" "${built%dll}runtimeconfig.json" \
        >"$output.runtimeconfig.json"
    echo "$output.dll"
}

# tool NAME ARGUMENT...: runs dotnet-NAME.
tool() {
    dotnet "$DIAGNOSTIC_TOOLS/dotnet-$1.dll" "${@:2}"
}

# choose_collector stock|workstation|server: sets `run` to the command that takes an assembly and runs it there.
choose_collector() {
    case $1 in
    stock) run=(dotnet) ;;
    workstation) run=("$harrow" dotnet --set Server=false) ;;
    server) run=("$harrow" dotnet --set Server=true) ;;
    esac
}

# expect_torture_passes ASSEMBLY: on the chosen collector, with Verify on. TORTURE_SECONDS and TORTURE_SEED vary the run.
expect_torture_passes() {
    local result counts
    result=$(HWLOC_SYNTHETIC='core:4 pu:1' DOTNET_PROCESSOR_COUNT=4 "${run[@]}" --set Verify=true --set "EventLog=$scratch/log" \
        --set Gen0Size=512KB --set Gen1Size=512KB --set Gen2Size=2MB --set PauseGoal=10ms \
        "$1" "${TORTURE_SECONDS:-3}" "${TORTURE_SEED:-1}")
    expect_json ".HarrowVersion != null and .Verify and .Server == ${run[-1]#Server=}" "$result"
    counts=$(jq --slurp '{background: map(select(.background)) | length,
        steps: map(select(.reason == "repair")) | length,
        compacting: map(select(.generation == 2 and .compacted)) | length}' "$scratch/log")
    expect_json '.compacting >= 2 and .background >= 4 and .steps > 0' "$counts"

    result=$(HWLOC_SYNTHETIC='core:4 pu:1' DOTNET_PROCESSOR_COUNT=4 "${run[@]}" --set Verify=true --set "EventLog=$scratch/log" \
        --set Gen0Size=512KB --set Gen2Size=2MB --set PauseGoal=10ms --set StressDirectAllocation=true \
        "$1" "${TORTURE_SECONDS:-3}" "${TORTURE_SEED:-1}")
    expect_json '.Verify' "$result"
    expect_json 'any(.direct) and any(.direct | not)' "$(jq --slurp 'map({direct})' "$scratch/log")"
}
