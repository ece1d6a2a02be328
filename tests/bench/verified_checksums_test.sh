#!/usr/bin/env bash
# The small checksums hold with frequent collections, each of them checked.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

expect_checksums small --config "$SOURCE_DIR/config/profiles/textbook.json" --set Verify=true
