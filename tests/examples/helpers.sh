# shellcheck shell=bash
# Sourced by the tests of the Lisp interpreter.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

lisp=$1/bin/harrow-lisp

# expect_program NAME: the sample program prints what NAME.expected holds.
expect_program() {
    "$lisp" "$SOURCE_DIR/examples/lisp/programs/$1.lisp" | diff "$SOURCE_DIR/tests/examples/$1.expected" - ||
        fail "$1.lisp failed, or printed something else"
}

# expect_dialogue FILE: the answers, errors among them, are the text after each "; => " in the file.
expect_dialogue() {
    local status=0
    "$lisp" <"$1" &>"$scratch/answers" || status=$?
    sed -E 's/^stdin:[0-9]+:/error:/' "$scratch/answers" | diff <(sed -n 's/.*; => //p' "$1") - ||
        fail "$1 got other answers"
    ((status <= 1)) || fail "$1: exit status $status"
}
