#!/usr/bin/env bash
# A program that was linked against 0.1.0 does not start on this library, whose layouts it does not know.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

install_and_move
ldconfig=$(PATH=$PATH:/sbin command -v ldconfig)
"$ldconfig" -n "$libdir"
version=$(pkg-config --modversion harrow)
[[ $(readelf --dynamic "$libdir/libharrow.so") == *"soname: [libharrow.so.${version%.*}]"* ]] || fail "the soname is not that of $version"

mkdir old
cc -shared -fPIC -xc - -Wl,-soname,libharrow.so.0 -o old/libharrow.so.0 <<<'const char *harrow_version(void) { return "0.1.0"; }'
cc -xc - -Lold -l:libharrow.so.0 -o old_program <<<'int puts(const char *); const char *harrow_version(void); int main(void) { puts(harrow_version()); }'
[[ $(LD_LIBRARY_PATH=old ./old_program) == 0.1.0 ]] || fail "the old program does not run on its own library"
[[ $(LD_LIBRARY_PATH=$libdir ./old_program 2>&1) != "$version" ]] || fail "the old program started on $version"
