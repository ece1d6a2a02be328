#!/usr/bin/env bash
# Valgrind finds no fault in the collector, and still finds the program's own. address_space_test runs the quickstart so.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

if [[ -n $SANITIZERS ]]; then
    echo "SKIPPED: a sanitized program does not run under valgrind"
    exit 0
fi

subject=$1/tests/hosts_native_valgrind_subject
memcheck=(valgrind --quiet --leak-check=full --error-exitcode=99)

expect_clean() {
    "${memcheck[@]}" "$@" >/dev/null || fail "$*: exit status $?"
}

export HARROW_HeapCount=2 HARROW_Gen0Size=256KB
for server in false true; do
    export HARROW_Server=$server
    expect_clean "$subject"
    expect_clean "$1/bin/harrow-lisp" "$SOURCE_DIR/examples/lisp/programs/weak.lisp"
    expect_clean "$1/bin/harrow-vm" "$SOURCE_DIR/examples/vm/programs/records.vm" 20
done

status=0
HARROW_Verify=true "${memcheck[@]}" "$subject" planted 2>"$scratch/report" || status=$?
[[ $status == 99 && $(grep -c ' at 0x' "$scratch/report") == 2 &&
    $(grep -A1 'depends on uninitialised' "$scratch/report" | grep -c ' at 0x.*collect_in_every_way') == 2 ]] ||
    fail "exit status $status, and not just the two planted faults in: $(<"$scratch/report")"
