#!/usr/bin/env bash
# A program that was compiled against the headers of 0.1.0 runs on today's shared library.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

here=$SOURCE_DIR/tests/release
old=$here/0.1.0/include
new=$SOURCE_DIR/include
libdir=$(realpath "$1/lib")
library=$libdir/libharrow.so.0
cd "$scratch"

[[ $(readelf --dynamic "$library") == *"soname: [libharrow.so.0]"* ]] || fail "the soname has changed"
nm --dynamic --defined-only --just-symbols "$library" >exports
! grep -vxFf exports "$here/0.1.0/exports.txt" || fail "those names are no longer exported"

# With the macros gone, the names in capitals are the enumerators.
cc -E -P -I"$old" "$old/harrow/harrow.h" | tr '\n' ' ' >declarations
grep -oP '\bHARROW_\w+' declarations | sort -u | sed 's/.*/CONSTANT(&);/' >enumerators.inc
cc -I"$old" -I. -DENUMERATORS='"enumerators.inc"' "$here/layouts.c" -o old_layouts
cc -I"$new" -I. -DENUMERATORS='"enumerators.inc"' "$here/layouts.c" -o new_layouts
./old_layouts >old.txt
./new_layouts | diff old.txt - || fail "a layout or a constant has changed"

# C lets a function or a typedef be declared again only with the same type.
{
    echo '#include <harrow/harrow.h>'
    grep -oP '(visibility\("default"\)\)\)\K|typedef void harrow_)[^;]*;' declarations
} >prototypes.c
cc -std=c11 -fsyntax-only -I"$new" prototypes.c || fail "a function's type has changed"

cc -std=gnu11 -O2 -pthread -I"$old" "$here/old_program.c" "$library" -Wl,-rpath,"$libdir" -o old_program
for server in false true; do
    for verify in false true; do
        HWLOC_SYNTHETIC='core:2 pu:1' HARROW_Verify=$verify ./old_program "$server" ||
            fail "the program failed with Server=$server and Verify=$verify"
    done
done
