#!/usr/bin/env bash
# The examples build with the flags from pkg-config, against either library.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

install_and_move
read -ra shared < <(pkg-config --cflags --libs harrow)
read -ra static < <(pkg-config --cflags --libs --static harrow)

cc quickstart.c "${shared[@]}" -Wl,-rpath,"$libdir" -o with_shared
expect_quickstart shared ./with_shared

# Given both libraries, the linker takes the shared one unless the archive is named.
cc quickstart.c "${static[@]/#-lharrow/-l:libharrow.a}" -o with_static
expect_quickstart static ./with_static

cc "$prefix"/share/doc/harrow/examples/lisp/*.c "${shared[@]}" -Wl,-rpath,"$libdir" -o lisp
[[ $(./lisp <<<'(* 6 7)') == 42 ]] || fail "the installed Lisp example does not work"
