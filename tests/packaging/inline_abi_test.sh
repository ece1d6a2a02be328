#!/usr/bin/env bash
# A program whose inline functions were compiled for other layouts is refused a heap.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

install_and_move
sed -i 's/^#define HARROW_INLINE_ABI .*/#define HARROW_INLINE_ABI 9999/' "$prefix/include/harrow/base.h"
cc quickstart.c -I"$prefix/include" -L"$libdir" -lharrow -Wl,-rpath,"$libdir" -o mismatched

status=0
./mismatched 2>message || status=$?
((status == 1)) || fail "exit status $status"
grep -q 'compiled for inline ABI 9999' message || fail "the reason given was: $(<message)"
