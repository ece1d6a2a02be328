#!/usr/bin/env bash
# The programs that allocate heavily, on both backends.
# shellcheck source=tests/examples/helpers.sh
source "$SOURCE_DIR/tests/examples/helpers.sh"

HARROW_Server=true expect_program trees
HARROW_CONFIG=$SOURCE_DIR/config/profiles/textbook.json expect_program pages
# In workstation mode one thread does all the work, which leaves ThreadSanitizer little to check.
[[ $SANITIZERS == thread ]] || HARROW_Server=false expect_program trees
