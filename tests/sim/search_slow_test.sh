#!/usr/bin/env bash
# The search for races finds none.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

"$SOURCE_DIR/ci/search" --build "$1" --seeds "$(if_long 200 40)"
