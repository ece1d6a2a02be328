#!/usr/bin/env bash
# The language, its limits and the small programs, on both backends.
# shellcheck source=tests/examples/helpers.sh
source "$SOURCE_DIR/tests/examples/helpers.sh"

for server in false true; do
    export HARROW_Server=$server
    expect_dialogue "$SOURCE_DIR/tests/examples/language.lisp"
    HARROW_HeapHardLimit=96MB expect_dialogue "$SOURCE_DIR/tests/examples/limits.lisp"
    expect_program closures
    expect_program weak
done
