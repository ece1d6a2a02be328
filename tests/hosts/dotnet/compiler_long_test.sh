#!/usr/bin/env bash
# The C# compiler gives the same bytes on Harrow as on .NET's own collector, and `dotnet build` works.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

export HWLOC_SYNTHETIC='core:2 pu:1' DOTNET_PROCESSOR_COUNT=2
cd "$scratch"
mkdir app sources
cp "$SOURCE_DIR/Directory.Build.props" "$SOURCE_DIR"/tests/hosts/dotnet/Settings/* app
mkdir app/ci # the empty package source that the properties name

# print_class NUMBER: each refers to the one before it.
print_class() {
    cat <<EOF
public sealed class Class$1<T> where T : IComparable<T>
{
    readonly List<T> items = new();
    public Class$(($1 > 0 ? $1 - 1 : 0))<string> Previous { get; init; }

    public int CountAbove(T limit)
    {
        int count = $1;
        foreach (T item in items)
        {
            if (item.CompareTo(limit) > 0)
                count++;
        }
        return count + (Previous?.CountAbove("$1") ?? 0);
    }

    public Func<int, string> Describe(object value)
    {
        return offset => value switch
        {
            int number when number > $1 => \$"{number + offset} is large",
            string text => text + "$1",
            _ => null,
        };
    }
}
EOF
}

for ((file = 0; file < 20; file++)); do
    {
        echo 'using System; using System.Collections.Generic;'
        for ((class = file * 100; class < (file + 1) * 100; class++)); do print_class "$class"; done
    } >"sources/$file.cs"
done
(($(cat sources/*.cs | wc -l) >= 50000)) || fail "too few lines"

properties=$(dotnet msbuild app -getProperty:RoslynTargetsPath,NetCoreTargetingPackRoot,BundledNETCoreAppPackageVersion)
csc=$(jq -r .Properties.RoslynTargetsPath <<<"$properties")/bincore/csc.dll
references=$(jq -r '.Properties | "\(.NetCoreTargetingPackRoot)/Microsoft.NETCore.App.Ref/\(.BundledNETCoreAppPackageVersion)/ref/net10.0"' <<<"$properties")
compile=("$csc" -nologo -deterministic -optimize -target:library -out:out.dll
    "-reference:$references/System.Runtime.dll" "-reference:$references/System.Collections.dll" sources/*.cs)

dotnet "${compile[@]}"
mv out.dll stock.dll

for mode in workstation server; do
    server=false
    [[ $mode == workstation ]] || server=true

    for budget in Gen0Size=auto Gen0Size=1MB; do
        "$harrow" dotnet --set "Server=$server" --set EventLog=log --set "$budget" "${compile[@]}"
        cmp stock.dll out.dll || fail "another output in $mode mode with $budget"
        expect_json ".backend == \"$mode\"" "$(tail -n 1 log)"
        rm out.dll log
    done

    "$harrow" dotnet --set "Server=$server" --set "EventLog=$scratch/$mode-%p.log" --set Gen0Size=1MB \
        build app --verbosity quiet --disable-build-servers --artifacts-path "$mode" --output "$mode/out"
    expect_json '.Arguments == []' "$(dotnet "$mode/out/Settings.dll")"
    collecting=$(grep -l "\"$mode\"" "$mode"-*.log | wc -l || true)
    ((collecting >= 2)) || fail "MSBuild and its compiler did not both collect in $mode mode"
done
