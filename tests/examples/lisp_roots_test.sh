#!/usr/bin/env bash
# A collection and a check of the heap at every allocation would expose a missing root or barrier.
# shellcheck source=tests/examples/helpers.sh
source "$SOURCE_DIR/tests/examples/helpers.sh"

export HARROW_Stress=1 HARROW_Verify=true
for server in false true; do
    export HARROW_Server=$server
    (($("$lisp" <<<'(collection-count)') > 100)) || fail "Stress has no effect"
    expect_dialogue "$SOURCE_DIR/tests/examples/language.lisp"
    expect_program closures
    expect_program weak
done
