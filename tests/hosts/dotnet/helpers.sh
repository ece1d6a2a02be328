# shellcheck shell=bash
# Sourced by the tests that run C# programs. `dotnet` must be on PATH: see use_dotnet in ci/packages.sh.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

programs=$1/dotnet
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1

# build_program FOLDER: builds its project on the stock collector, and prints the path of the assembly.
build_program() {
    local name
    name=$(basename "$1")
    mkdir -p "$programs"
    flock "$programs/$name.lock" dotnet build "$1" --configuration Release --verbosity quiet --disable-build-servers \
        --artifacts-path "$programs/artifacts" --output "$programs/$name" >&2
    echo "$programs/$name/$name.dll"
}
