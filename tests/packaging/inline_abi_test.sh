#!/usr/bin/env bash
# The layouts that docs/porting.md gives to JIT compilers. To change one takes a new soname.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

layout() { # STRUCT FIELD=OFFSET...
    for field in "${@:2}"; do
        echo "_Static_assert(offsetof(struct $1, ${field%=*}) == ${field#*=}, \"$1.${field%=*} has moved\");"
    done
}

{
    echo '#include <harrow/harrow.h>'
    layout harrow_inline_state generations=0 cards=8 heap_base=16 heap_bytes=24 address_mask=32 frames=40 \
        stop_requested=48 watching_writes=49 next=56 limit=64
    layout harrow_frame outer=0 slots=8 count=16
    layout harrow_inline_type element_bytes=0 base_bytes=4 object_bytes=8 array_length_bound=16 class_data=24
    layout harrow_array type=0 length=8
} | cc -x c -fsyntax-only -I"$SOURCE_DIR/include" -
