#!/usr/bin/env bash
# C++ through harrow.hpp, and Rust through the exported functions.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

install_and_move
for compiler in g++ clang++; do
    "$compiler" -std=c++11 -O2 -pedantic -Wall -Wextra -Wshadow -Werror -I"$prefix/include" "$SOURCE_DIR/tests/packaging/scoped.cc" \
        -L"$libdir" -lharrow -pthread -Wl,-rpath,"$libdir" -o scoped
    HARROW_Verify=true ./scoped || fail "$compiler: exit status $?"
done

rustc --edition 2021 -O --deny warnings -L "$libdir" -C "link-arg=-Wl,-rpath,$libdir" "$SOURCE_DIR/examples/list.rs"
[[ $(./list) == "sum 500000500000" ]] || fail "Rust printed: $(./list)"
