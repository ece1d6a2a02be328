#!/usr/bin/env bash
# A file that breaks its declared encoding gets our one line of error, and none from a library.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

printf '<?xml version="1.0" encoding="EUC-JP"?><configuration>\xff\xff\xff\xff</configuration>' >"$scratch/app.xml"
expect_exit 2 'app.xml:1: not valid XML' config "$scratch/app.xml"
(($(wc -l <"$scratch/err") == 1)) || fail "more than one line: $(<"$scratch/err")"
