#!/usr/bin/env bash
# Each header compiles alone as strict C and C++, and C++ programs link.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

install_and_move
strict=(-pedantic -Wall -Wextra -Wshadow -Werror -I"$prefix/include")

mkdir alone
for header in "$prefix"/include/harrow/*.h; do
    name=$(basename "$header" .h)
    echo "#include <harrow/$name.h>" >"alone/$name.c"
done
for compiler in gcc clang; do
    "$compiler" -x c -std=c11 "${strict[@]}" -fsyntax-only alone/*.c
    "$compiler" -x c++ -std=c++11 "${strict[@]}" -fsyntax-only alone/*.c
done

# Naming every function makes the link fail if any declaration lacks C linkage.
{
    echo '#include <harrow/harrow.h>'
    nm --dynamic --defined-only --just-symbols "$libdir/libharrow.so" | sed 's/.*/auto *address_of_& = &;/'
    echo 'int main() { harrow_heap *heap = harrow_create(nullptr, nullptr); return heap == nullptr; }'
} >program.cc
g++ "${strict[@]}" program.cc -L"$libdir" -lharrow -Wl,-rpath,"$libdir" -o program
./program || fail "a C++ program could not create a heap"
