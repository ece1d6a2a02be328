#!/usr/bin/env bash
# Workloads give their checksums at the std size: all in the long tests, and otherwise four with big heaps.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

WORKLOADS=$(if_long '.*' 'cache|large|fullgc|splay') expect_checksums std
