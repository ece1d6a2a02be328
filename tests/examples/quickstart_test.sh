#!/usr/bin/env bash
# The README's example keeps its list through many collections, on both backends.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

for server in false true; do
    output=$(HARROW_Server=$server HARROW_Gen0Size=4MB "$1/bin/harrow-quickstart")
    [[ $output =~ ^sum\ 49995000000\ after\ [1-9][0-9]+\ collections ]] || fail "it printed: $output"
done
