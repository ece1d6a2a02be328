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
