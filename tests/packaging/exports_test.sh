#!/usr/bin/env bash
# Each library defines the functions that the headers declare, the inline ones too, and no other name.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

install_and_move
cc -E -P -I"$prefix/include" "$prefix/include/harrow/harrow.h" | tr '\n' ' ' |
    grep -oP '(visibility\("default"\)|always_inline, unused)\)\)[^(;]*\b\K\w+(?=\()' | grep -v '^harrow_inline_' | sort >declared
! grep -v '^harrow_' declared || fail "a public name lacks the prefix"

nm --dynamic --defined-only --just-symbols "$libdir/libharrow.so" | sort | diff declared - ||
    fail "libharrow.so and the headers differ"
nm --extern-only --defined-only --just-symbols "$libdir/libharrow.a" | sort | diff declared - ||
    fail "libharrow.a and the headers differ"

while read -r name; do
    grep -qF "\`${name#harrow_}\`" "$SOURCE_DIR/docs/api.md" || fail "docs/api.md lacks $name"
done <declared
