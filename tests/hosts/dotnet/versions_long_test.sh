#!/usr/bin/env bash
# The semantics, the torture and snapshots on .NET 8 and 9. With no SDK for those, the programs are compiled against their runtimes.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"
# shellcheck source=tests/hosts/dotnet/oddities.sh
source "$SOURCE_DIR/tests/hosts/dotnet/oddities.sh"

compiler=$(dotnet --list-sdks | sed -n 's|^\(10\.[^ ]*\) \[\(.*\)\]|\2/\1/Roslyn/bincore/csc.dll|p' | tail -n 1)

# compile_for VERSION NAME [SOURCE...]: prints the path of the assembly.
compile_for() {
    local folder=$SOURCE_DIR/tests/hosts/dotnet/$2 output built file references=() sources=("${@:3}")
    output=$scratch/$1/$(basename "${3:-$2}" .cs)
    (($# > 2)) || sources=("$folder"/*.cs)
    built=$(build_program "$folder") || return
    mkdir -p "$scratch/$1"
    for file in "$DOTNET_EXTRAS/dotnet$1"/lib/dotnet/shared/Microsoft.NETCore.App/*/System.*.dll; do
        references+=("-reference:$file")
    done
    dotnet "$compiler" -nologo -nostdlib -unsafe -optimize -warnaserror "-out:$output.dll" "${references[@]}" \
        "${sources[@]}" "$programs/artifacts/obj/$2/release/$2.GlobalUsings.g.cs" >&2 || return
    jq ".runtimeOptions |= (.tfm = \"net$1.0\" | .framework.version = \"$1.0.0\")" "${built%dll}runtimeconfig.json" \
        >"$output.runtimeconfig.json"
    echo "$output.dll"
}

echo 'Shop.Oddities.Plant(); Console.WriteLine(Environment.ProcessId); Console.Read();' >"$scratch/Wait.cs"
ulimit -c 0 # one case aborts a process
for version in 8 9; do
    semantics=$(compile_for "$version" Semantics)
    torture=$(compile_for "$version" Torture)
    oddities=$(compile_for "$version" Torture "$scratch/Wait.cs" "$SOURCE_DIR/tests/hosts/dotnet/LeakyService/Oddities.cs")
    for mode in workstation server; do
        (
            export DOTNET_ROOT=$DOTNET_EXTRAS/dotnet$version/lib/dotnet
            PATH=$DOTNET_ROOT:$PATH
            echo ".NET $version"
            choose_collector "$mode"
            "${run[@]}" "$semantics" harrow "$mode" Semantics
            expect_torture_passes "$torture"
            coproc "${run[@]}" "$oddities"
            read -r pid <&"${COPROC[0]}"
            expect_oddities_in "$pid"
        )
    done
done
