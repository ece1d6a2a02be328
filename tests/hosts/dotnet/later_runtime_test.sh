#!/usr/bin/env bash
# On a runtime that Harrow does not know, as after a roll-forward, the program runs on .NET's collector with a warning.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

program=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Settings")
export PLUGIN=$1/lib/libharrow-dotnet.so
cd "$scratch"
cc -shared -fPIC -D_GNU_SOURCE -I"$SOURCE_DIR" -I"$SOURCE_DIR/include" "$SOURCE_DIR/tests/hosts/dotnet/later_runtime.c" -o later.so
on_later_runtime="DOTNET_GCPath=$scratch/later.so dotnet $program"

expect_json '.HarrowVersion == null and .ServerGC and .GCHeapHardLimit == 268435456' \
    "$(DOTNET_PROCESSOR_COUNT=2 DOTNET_gcServer=1 DOTNET_GCHeapHardLimit=10000000 sh -c "$on_later_runtime" 2>err)"
grep -q "runs on .NET's own collector: .*knows only" err || fail "no warning in: $(<err)"

# Not in a measurement of Harrow, though, even if another of its processes did run on Harrow.
! "$harrow" compare --runs 1 -- sh -c "$harrow dotnet $program; $on_later_runtime" &>err || fail "measured as Harrow"
grep -q 'must be on Harrow, which cannot start: .*knows only' err || fail "no reason in: $(<err)"

# A runtime whose collector has a later major version would refuse Harrow's before the plug-in could stand aside.
cc -shared -xc /dev/null -Wl,-soname,libcoreclr.so -o libcoreclr.so
cc -shared -fPIC -xc - -o libclrgcexp.so <<<'void GC_VersionInfo(int *v) { v[0] = 6, v[1] = 1; } void GC_Initialize(void) {}'
cc -xc - -Wl,--no-as-needed -L. -lcoreclr -L"$1/lib" -lharrow-dotnet -Wl,-rpath,"$scratch:$1/lib" -o runtime <<'END'
void GC_VersionInfo(int *version);
int main(void) {
    _Alignas(8) int version[6] = {4};
    GC_VersionInfo(version);
    return version[0] != 6 || version[1] != 1;
}
END
./runtime || fail "the plug-in does not answer with the version of the runtime's own collector"
