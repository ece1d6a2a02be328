#!/usr/bin/env bash
# Searches every state of a Promela model with spin, and then breaks the model in each of the ways that its
# FAULT_ switches offer, to see that the search would have found that. Usage: check.sh MODEL.pml
set -euo pipefail

model=$(realpath "$1")
name=$(basename "$model" .pml)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "FAIL: $name: $*" >&2
    cat report >&2
    exit 1
}

# search OPTIMISATION [SPIN_OPTION...]: the verifier's exit status says nothing, so its words go to `report`.
search() {
    spin "${@:2}" -a "$model"
    "${CC:-cc}" "$1" -w -DSAFETY -DNOFAIR -o pan pan.c
    ./pan -m1000000 -w22 -n >report
}

search -O1
grep -q 'errors: 0$' report || fail "the protocol is broken"
! grep -qE 'too small|not completed' report || fail "the search was cut short"
echo "$name: holds in $(awk '/states, stored/ { print $1 }' report) states"

mapfile -t faults < <(grep -oE '\bFAULT_[A-Z_]+' "$model" | sort -u)
((${#faults[@]} > 0)) || fail "there is no deliberate fault"
for fault in "${faults[@]}"; do
    search -O0 "-D$fault"
    finding=$(grep -oP '^pan:1: \K(assertion violated|invalid end state)' report) || fail "$fault was not found"
    echo "$name: $fault is found: $finding"
done
