#!/usr/bin/env bash
# The installed harrow runs from a moved prefix, and no installed description names a directory.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

install_and_move
harrow=$prefix/bin/harrow

expect_json '.Server.requested' "$("$harrow" config "$prefix/share/harrow/profiles/server.json" --json)"
expect_json '.checksum_verified' "$("$harrow" bench fullgc --size small --json)"

[[ $(readelf --dynamic "$harrow" "$libdir/libharrow.so") != *PATH\)* ]] || fail "a search path is built in"
! grep -rF -e "$scratch" -e "$SOURCE_DIR" -e "$build" "$libdir/cmake" "$libdir/pkgconfig" ||
    fail "a directory is recorded"

# `harrow dotnet` must find the plug-in wherever the tree is now; a stand-in for dotnet reports it.
mkdir "$scratch/tools"
ln -s "$(command -v printenv)" "$scratch/tools/dotnet"
plugin=$(PATH=$scratch/tools "$prefix/bin/harrow" dotnet DOTNET_GCPath)
[[ -f $plugin && $plugin == "$prefix"/* ]] || fail "harrow dotnet chose the plug-in '$plugin'"
