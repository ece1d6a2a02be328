#!/usr/bin/env bash
# Every std workload gives its checksum. Under a sanitizer that would take too long.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

[[ -n $SANITIZERS ]] || expect_checksums std
