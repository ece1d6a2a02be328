#!/usr/bin/env bash
# Each library defines the functions that the headers declare, and no other name.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

install_and_move
cc -E -P -I"$prefix/include" "$prefix/include/harrow/harrow.h" | tr '\n' ' ' |
    grep -oP 'visibility\("default"\)\)\)[^(;]*\b\K\w+(?=\()' | sort >declared
! grep -v '^harrow_' declared || fail "a public name lacks the prefix"

nm --dynamic --defined-only --just-symbols "$libdir/libharrow.so" | sort | diff declared - ||
    fail "libharrow.so and the headers differ"
nm --extern-only --defined-only --just-symbols "$libdir/libharrow.a" | sort | diff declared - ||
    fail "libharrow.a and the headers differ"
