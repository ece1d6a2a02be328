#!/usr/bin/env bash
# Workloads give their checksums at the std size, on both backends.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

expect_checksums std
