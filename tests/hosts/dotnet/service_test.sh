#!/usr/bin/env bash
# `harrow compare --stock --http` really runs both collectors, also with the package, and times their pauses alike.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"
# shellcheck source=tests/cli/service_helpers.sh
source "$SOURCE_DIR/tests/cli/service_helpers.sh"

export HWLOC_SYNTHETIC='core:2 pu:1' DOTNET_PROCESSOR_COUNT=2
compare=("$harrow" compare --stock --runs 1 --json "${briefly[@]}" --connections 1 --duration 2)

# expect_rows NAMES ARGUMENT...: each row ran where its name says, and has the three pauses under load and no others.
expect_rows() {
    local rows both
    rm -f "$scratch/own"
    rows=$("${compare[@]}" "${@:2}" "$port" "$scratch/own" | jq .results)
    both=$(jq --slurp --argjson rows "$rows" '[$rows, .] | transpose' "$scratch/own")
    expect_json "map(.[0].configuration) == $1 and map(.[1].configuration) == $1" "$both"
    expect_json 'all(.requests_per_s > 0 and .latency_p99_ms > 0 and .gen_collections[2] == 3 and .pauses == 3)' "$rows"
    # Harrow's own count includes the restart, which a busy machine can stretch.
    expect_json 'all(0.5 * .[1].paused_ms <= .[0].pause_total_ms and .[0].pause_total_ms <= .[1].elapsed_ms)' "$both"
    expect_json 'all(if .backend == "peer" then .against == null else
        .against == "dotnet-" + .configuration and .comparisons.pause_max_ms.ratio > 0 end)' "$rows"
}

paused=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Paused")
expect_rows '["workstation", "server", "dotnet-workstation", "dotnet-server"]' -- "$harrow" dotnet "$paused"

# Without the package, a plain `dotnet` would compare .NET's collector with itself.
result=$("${compare[@]}" --set Server=false -- dotnet "$paused" "$port" "$scratch/own" 2>/dev/null) && fail "no Harrow, and no failure"
expect_json '.results | (.[0].error | test("never used Harrow")) and all(.comparisons == null)' "$result"

"$SOURCE_DIR/ci/package" "$1" "$scratch/feed" >/dev/null
export NUGET_PACKAGES=$scratch/restored
mkdir "$scratch/project"
cp "$SOURCE_DIR"/{Directory.Build.props,tests/hosts/dotnet/Paused/Program.cs} "$scratch/project"
cat >"$scratch/project/App.csproj" <<END
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><RestoreSources>$scratch/feed</RestoreSources></PropertyGroup>
  <ItemGroup><PackageReference Include="Harrow.GC" Version="*" /></ItemGroup>
</Project>
END
dotnet build "$scratch/project" --verbosity quiet --disable-build-servers --output "$scratch/app"
expect_rows '["workstation", "dotnet-workstation"]' --set Server=false -- "$harrow" dotnet "$scratch/app/App.dll"
expect_rows '["server", "dotnet-server"]' --set Server=true -- dotnet "$scratch/app/App.dll"

# The benchmark listens where it is told to.
build_program "$SOURCE_DIR/bench/peers/web" >/dev/null
result=$("${compare[@]}" --set Server=false --http "$url/page" -- "$harrow" dotnet "$programs/web/CachedService.dll" --urls "$url" --entries 1000)
expect_json '.results | length == 2 and all(.requests_per_s > 0 and .pause_max_ms != null)' "$result"
