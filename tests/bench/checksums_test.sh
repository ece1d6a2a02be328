#!/usr/bin/env bash
# Every small workload gives its checksum at default settings.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

expect_checksums small
