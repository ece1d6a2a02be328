#!/usr/bin/env bash
# wrk on both backends, with retuning and forced collections, gets no error and no wrong value.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

load=("$SOURCE_DIR/daemon/load/run" --harrowd "$1/bin/harrowd" --megabytes 16)
backends=2
if [[ $SANITIZERS == *thread* ]]; then # cache_test has the background marker under it
    load+=(--backend server) backends=1
fi
table=$("${load[@]}" --seconds 7 --steer) || fail "$table"
[[ $(grep -cE '^(workstation|server) +[1-9].* 0 +0$' <<<"$table") == "$backends" ]] || fail "$table"

# A cache that is too small loses values, which the script must notice.
if [[ -z $SANITIZERS ]] && table=$("${load[@]}" --seconds 3 --backend server --megabytes 1 -- --cache-size 64KB); then
    fail "no value was missed: $table"
fi
