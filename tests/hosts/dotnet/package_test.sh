#!/usr/bin/env bash
# A fresh project needs only a reference to Harrow.GC, and the plug-in needs only glibc. Where Harrow cannot run,
# the program starts all the same, on .NET's collector and with a warning.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

"$SOURCE_DIR/ci/package" "$1" "$scratch/feed" >/dev/null
export NUGET_PACKAGES=$scratch/restored
mkdir "$scratch/project"
cd "$scratch/project"
cat >App.csproj <<END
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <UseAppHost>false</UseAppHost>
    <RestoreSources>$scratch/feed</RestoreSources>
    <NuGetAudit>false</NuGetAudit>
  </PropertyGroup>
  <ItemGroup>
    <PackageReference Include="Harrow.GC" Version="*" />
  </ItemGroup>
</Project>
END
cp "$SOURCE_DIR/tests/hosts/dotnet/Packaged.cs" .

# expect_collector harrow|stock WARNING COMMAND...: an empty WARNING means that there must be none.
expect_collector() {
    [[ $("${@:3}" 2>"$scratch/err") == "$1" ]] || fail "${*:3}: not on $1: $(<"$scratch/err")"
    [[ ($2 && $(<"$scratch/err") =~ ^harrow:[^$'\n']*$2[^$'\n']*$) || (! $2 && ! -s $scratch/err) ]] ||
        fail "${*:3}: said: $(<"$scratch/err")"
}

[[ $(dotnet run --disable-build-servers) == harrow ]] || fail "dotnet run does not use Harrow"
[[ $(dotnet run --disable-build-servers --property:UseHarrowGC=false) == stock ]] || fail "UseHarrowGC does not turn it off"
[[ $(dotnet build --disable-build-servers --no-restore --property:NETCoreSdkPortableRuntimeIdentifier=osx-arm64) == *"warning HARROW1"* ]] ||
    fail "no warning for another platform"
[[ $(dotnet publish --disable-build-servers --no-restore --output "$scratch/app") == *"warning HARROW2"* ]] ||
    fail "no warning that the output is for Linux"
app=$scratch/app/App.dll
expect_collector harrow '' dotnet "$app"
DOTNET_GCName=libclrgc.so expect_collector stock '' dotnet "$app"
HARROW_GC=off expect_collector stock 'own collector: HARROW_GC is off' dotnet "$app"

# Control is on, unless any source says otherwise.
expect_json '.Control' "$(dotnet "$app" settings)"
[[ $(dotnet "$app" socket) == True ]] || fail "the program serves no control socket"
expect_json '.Control.value' "$("$harrow" config --dotnet "$app" --json)"
expect_json '.Control == false' "$(HARROW_Control=false dotnet "$app" settings)"
echo '{"configProperties": {"System.GC.Control": false}}' >runtimeconfig.template.json
expect_json '.Control == false' "$(dotnet run --disable-build-servers --no-restore -- settings)"
rm runtimeconfig.template.json

# A self-contained program, put together by hand since the runtime's own package is not to be had offline.
whole=$scratch/whole
framework=$(dotnet "$app" load | sed -n 's|/libcoreclr.so$||p' | uniq)
mkdir "$whole"
cp "$framework"/*.{so,dll} "$app" "$whole"
cp "$scratch/app/libclrgc.so" "$whole/libharrow-dotnet.so"
jq '.runtimeOptions |= (.includedFrameworks = [.framework] | del(.framework) | .configProperties."System.GC.Name" = "libharrow-dotnet.so")' \
    "${app%dll}runtimeconfig.json" >"$whole/App.runtimeconfig.json"
expect_collector harrow '' dotnet "$whole/App.dll"
HARROW_GC=off expect_collector stock 'HARROW_GC is off' dotnet "$whole/App.dll"
# A single file lacks .NET's collectors too.
rm "$whole"/libclrgc*.so
[[ $(HARROW_GC=off dotnet "$whole/App.dll" 2>"$scratch/err") == harrow ]] || fail "$(<"$scratch/err")"
grep -q 'stays on Harrow' "$scratch/err" || fail "no warning in: $(<"$scratch/err")"

# expect_choice NAME WARNING PROPERTY...: the collector that a build would name, and the reason that it would give for none.
expect_choice() {
    local said
    said=$(dotnet msbuild -nodeReuse:false -target:WarnIfHarrowIsNotUsed -getItem:RuntimeHostConfigurationOption \
        -getResultOutputFile:"$scratch/items" "${@:3}" 2>&1)
    expect_json "[.Items[][] | select(.Identity == \"System.GC.Name\").Value] | join(\"\") == \"$1\"" "$(<"$scratch/items")"
    [[ ($2 && $said =~ HARROW1.*$2) || (! $2 && $said != *HARROW1*) ]] || fail "${*:3}: said: $said"
}

expect_choice libclrgc.so '' -p:TargetFramework=net9.0
expect_choice libharrow-dotnet.so '' -p:SelfContained=true
expect_choice '' '' -p:OutputType=Library
expect_choice '' 'not net8.0' -p:TargetFramework=net8.0
expect_choice '' 'not net11.0' -p:TargetFramework=net11.0
expect_choice '' 'not [Ww]indows' -p:TargetFramework=net10.0-windows
expect_choice '' 'not linux-musl-x64' -p:RuntimeIdentifier=linux-musl-x64
expect_choice '' 'inside a single file' -p:{SelfContained,PublishSingleFile,IncludeNativeLibrariesForSelfExtract}=true
expect_choice '' 'native AOT' -p:PublishAot=true
expect_json '[.Items.None[] | select(.Link // "" | test("libclrgc|harrow-NOTICE")).ExcludeFromSingleFile] | unique == ["false"]' \
    "$(dotnet msbuild -getItem:None -p:{PublishSingleFile,IncludeAllContentForSelfExtract}=true)"

# As `dotnet ef` and test hosts do, another folder's program borrows the runtimeconfig.json.
mkdir "$scratch/elsewhere"
cp "$app" "$scratch/elsewhere/tool.dll"
expect_collector stock "own collector: .*elsewhere" dotnet exec --runtimeconfig "${app%dll}runtimeconfig.json" "$scratch/elsewhere/tool.dll"

# --stock overrules the package.
expect_collector stock '' "$harrow" dotnet --stock "$app"
DOTNET_GCPath=$1/lib/libharrow-dotnet.so expect_collector stock '' "$harrow" dotnet --stock "$app"
"$harrow" compare --stock --runs 1 --json -- "$harrow" dotnet "$app" >"$scratch/rows"
expect_json '[.results[].pauses] == [0, 0, 0, 0, null, null]' "$(<"$scratch/rows")"

dotnet pack --disable-build-servers --no-restore --property:PackAsTool=true --output "$scratch/tool" >"$scratch/out"
grep -q 'warning HARROW1' "$scratch/out" || fail "no warning for a tool"
(cd "$scratch/tool" && cmake -E tar xf ./*.nupkg)
! grep -rlE 'System.GC.Name|GC_Initialize' "$scratch/tool/tools" || fail "a tool's package has the plug-in"
expect_collector stock '' dotnet "$scratch/tool/tools/net10.0/any/App.dll"

tar --extract --directory "$scratch" --file "$scratch"/feed/harrow-dotnet-*.tar.gz
cmp "$scratch/harrow-dotnet/libharrow-dotnet.so" "$scratch/app/libclrgc.so"
cmp "$scratch/harrow-dotnet/NOTICE.txt" "$scratch/app/harrow-NOTICE.txt"
for folder in "$scratch/harrow-dotnet" "$NUGET_PACKAGES"/harrow.gc/*; do
    cmp "$SOURCE_DIR/CHANGELOG.md" "$folder/CHANGELOG.md"
done
for terms in "$SOURCE_DIR/LICENSE" /usr/share/doc/lib{json-c,expat1}-dev/copyright; do
    [[ $(<"$scratch/app/harrow-NOTICE.txt") == *"$(<"$terms")"* ]] || fail "the notice lacks $terms"
done
shipped=$(find "$scratch/harrow-dotnet" "$NUGET_PACKAGES"/harrow.gc "$scratch/app" -name '*.so*' -printf '%f\n' | xargs)
[[ $shipped == "libharrow-dotnet.so libharrow-dotnet.so libclrgc.so" ]] || fail "the libraries shipped are $shipped"
! objdump --private-headers "$scratch/app/libclrgc.so" | grep -E 'GLIBC_(2\.(3[5-9]|[4-9][0-9])|[^2])' || fail "glibc 2.34 will not do"

# The program gets the system's libraries, and the plug-in loads none of them unasked.
libraries=(libexpat.so.1 libudev.so.1 libjson-c.so.5 libnuma.so.1 libhwloc.so.15)
expected=$(/sbin/ldconfig -p | awk '{ print $NF }' | grep -F "$(printf '/%s\n' "${libraries[@]}")" | xargs realpath | sort -u)
[[ $(dotnet "$app" load "${libraries[@]}" | grep -E 'expat|udev|json-c|numa|hwloc' | sort -u) == "$expected" ]] ||
    fail "the program does not get the system's libraries"
! dotnet "$app" load | grep -E 'expat|udev|json-c|numa|hwloc' || fail "the plug-in loads libraries"

# Nor does it use those that the program has loaded before it, whose every function here would end the process.
echo '<configuration><runtime><GCGen0Size enabled="3MB"/></runtime></configuration>' >"$scratch/harrow.config"
nm --dynamic --undefined-only --format=just-symbols "$1/lib/libharrow-dotnet.so" | grep -oE '^(XML_|json_|hwloc_|mbind)\w*' |
    sed 's/.*/void &(void) { __builtin_trap(); }/' | cc -shared -fPIC -xc - -Wl,-soname,libexpat.so.1 -o "$scratch/earlier.so"
expect_json '.Gen0Size == 3145728' "$(LD_PRELOAD=$scratch/earlier.so HARROW_CONFIG=$scratch/harrow.config dotnet "$app" settings)"

# A machine that the environment describes is read by the system's hwloc.
expect_json '.HeapCount == 4' "$(HWLOC_SYNTHETIC='numa:2 core:2 pu:1' DOTNET_PROCESSOR_COUNT=4 DOTNET_gcServer=1 dotnet "$app" settings)"

libraries_of() {
    ldd "$@" | grep -oE '/\S+ \(' | cut -d ' ' -f 1 | sort -u
}

outside=$(libraries_of "$scratch/app/libclrgc.so" | grep -vE "^$scratch/app/|/(libc|libm|ld-linux.*)\.so" || true)
[[ -z $outside ]] || fail "the plug-in needs $outside"

# The same for real, where this user may make a root.
unshare --map-root-user --mount true || exit 0
runtime=$(dirname "$(realpath "$(command -v dotnet)")") root=$scratch/root
mkdir -p "$root"/{app,proc,dev,tmp,"$runtime"}
cp -r "$scratch/app" "$root"
libraries_of "$runtime/dotnet" "$runtime"/shared/Microsoft.NETCore.App/*/lib{coreclr,clrjit,System.Native}.so |
    xargs realpath --no-symlinks | grep -v "^$runtime/" | xargs cp --parents --target-directory "$root"
cp --parents "$(libraries_of "$scratch/app/libclrgc.so" | grep '/libm\.so')" "$root"

run_in_root() {
    # shellcheck disable=SC2016
    unshare --map-root-user --mount sh -ec 'for folder in /proc /dev "$2"; do mount --rbind "$folder" "$1$folder"; done
        exec chroot "$1" "$2/dotnet" /app/App.dll' sh "$root" "$runtime"
}

cp "$scratch/harrow.config" "$root"
HARROW_ControlDirectory=/tmp/control HARROW_CONFIG=/harrow.config expect_collector harrow '' run_in_root
HARROW_ControlDirectory=/tmp/control HWLOC_SYNTHETIC=pu:4 expect_collector harrow 'ignored: HWLOC_SYNTHETIC' run_in_root
truncate --size 0 "$root/app/libclrgc.so"
expect_collector stock 'own collector: /app/libclrgc.so' run_in_root
