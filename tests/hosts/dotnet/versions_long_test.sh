#!/usr/bin/env bash
# The semantics, the torture and snapshots on .NET 8 and 9. With no SDK for those, the programs are compiled against their runtimes.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"
# shellcheck source=tests/hosts/dotnet/oddities.sh
source "$SOURCE_DIR/tests/hosts/dotnet/oddities.sh"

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
