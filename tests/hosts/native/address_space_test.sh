#!/usr/bin/env bash
# The reservation shrinks to fit `ulimit -v` and valgrind, on both backends.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

if [[ -n $SANITIZERS ]]; then
    echo "SKIPPED: a sanitizer's shadow fits neither a limit on addresses nor valgrind"
    exit 0
fi

quickstart=$1/bin/harrow-quickstart

# expect_sum COMMAND...: the example runs to its end under that command.
expect_sum() {
    local output
    output=$("$@" "$quickstart") || fail "$*: exit status $?"
    [[ $output == "sum 49995000000 after "* ]] || fail "$*: it printed: $output"
}

for server in false true; do
    export HARROW_Server=$server HARROW_HeapCount=2
    for megabytes in 4096 256; do
        expect_sum prlimit --as=$((megabytes << 20))
    done
    expect_sum prlimit --data=$((128 << 20))
    HARROW_RegionRange=1TB expect_sum prlimit --as=$((1 << 30))
    expect_sum valgrind --quiet --error-exitcode=99 --leak-check=full
done
