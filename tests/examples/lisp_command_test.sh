#!/usr/bin/env bash
# Bad files and bad usage end with a message and the right exit status.
# shellcheck source=tests/examples/helpers.sh
source "$SOURCE_DIR/tests/examples/helpers.sh"

harrow=$lisp
cd "$scratch" || exit

printf '\n(car\n 1)\n(print "not reached")\n' >wrong.lisp
head -c 20000 /dev/zero | tr '\0' '(' >deep.lisp
head -c 5000 /dev/zero | tr '\0' x >long.lisp
printf 'a\0b' >binary.lisp
printf '"open' >open.lisp

expect_exit 1 '^wrong.lisp:2: expected pair' wrong.lisp
expect_exit 1 'nested more than 4000' deep.lisp
expect_exit 1 'longer than 4096 bytes' long.lisp
expect_exit 1 'NUL character' binary.lisp
expect_exit 1 'ends inside a string' open.lisp
expect_exit 1 'missing.lisp' missing.lisp
expect_exit 1 'cannot be read' .
expect_exit 0 Usage --help
expect_exit 2 Usage --unknown
HARROW_Server=perhaps expect_exit 2 HARROW_Server wrong.lisp
