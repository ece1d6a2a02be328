#!/usr/bin/env bash
# A fresh project needs only a reference to Harrow.GC, and the plug-in needs only glibc.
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
echo 'System.Console.Write(System.GC.GetConfigurationVariables().ContainsKey("HarrowVersion") ? "harrow" : "stock");' >App.cs

[[ $(dotnet run --disable-build-servers) == harrow ]] || fail "dotnet run does not use Harrow"
[[ $(dotnet run --disable-build-servers --property:UseHarrowGC=false) == stock ]] || fail "UseHarrowGC does not turn it off"
[[ $(dotnet build --disable-build-servers --no-restore --property:NETCoreSdkPortableRuntimeIdentifier=osx-arm64) == *"warning HARROW1"* ]] ||
    fail "no warning for another platform"
dotnet publish --disable-build-servers --no-restore --output "$scratch/app" >&2
[[ $(dotnet "$scratch/app/App.dll") == harrow ]] || fail "the published program does not use Harrow"

tar --extract --directory "$scratch" --file "$scratch"/feed/harrow-dotnet-*.tar.gz
diff --recursive "$scratch/harrow-dotnet/harrow-libs" "$scratch/app/harrow-libs"
for file in harrow.txt LGPL-2.1 libnuma1.txt; do
    [[ -s $scratch/app/harrow-libs/licences/$file ]] || fail "the licences lack $file"
done

libraries_of() {
    ldd "$@" | grep -oE '/\S+ \(' | cut -d ' ' -f 1 | sort -u
}

outside=$(libraries_of "$scratch/app/libharrow-dotnet.so" | grep -vE "^$scratch/app/|/(libc|libm|ld-linux.*)\.so" || true)
[[ -z $outside ]] || fail "the plug-in needs $outside"

# The same for real, where this user may make a root.
unshare --map-root-user --mount true || exit 0
runtime=$(dirname "$(realpath "$(command -v dotnet)")") root=$scratch/root
mkdir -p "$root"/{app,proc,dev,tmp,"$runtime"}
cp -r "$scratch/app" "$root"
libraries_of "$runtime/dotnet" "$runtime"/shared/Microsoft.NETCore.App/*/lib{coreclr,clrjit,System.Native}.so |
    xargs realpath --no-symlinks | grep -v "^$runtime/" | xargs cp --parents --target-directory "$root"
cp --parents "$(libraries_of "$scratch/app/libharrow-dotnet.so" | grep '/libm\.so')" "$root"

run_in_root() {
    # shellcheck disable=SC2016
    unshare --map-root-user --mount sh -ec 'for folder in /proc /dev "$2"; do mount --rbind "$folder" "$1$folder"; done
        exec chroot "$1" "$2/dotnet" /app/App.dll' sh "$root" "$runtime"
}

[[ $(run_in_root) == harrow ]] || fail "the plug-in does not load in a bare root"
rm -r "$root/app/harrow-libs"
! run_in_root 2>/dev/null || fail "the root is not bare"
