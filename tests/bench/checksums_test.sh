#!/usr/bin/env bash
# Every small workload gives its checksum at default settings, on both backends.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

BACKENDS='false true' expect_checksums small
