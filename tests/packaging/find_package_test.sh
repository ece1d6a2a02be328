#!/usr/bin/env bash
# find_package gives both targets, and refuses a version that it cannot serve.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

install_and_move
expect_consumer_works -DCMAKE_PREFIX_PATH="$prefix" -DWANTED_VERSION="$(pkg-config --modversion harrow)"

for version in 0.1 0.1.0 99; do
    ! cmake -S . -B "wants_$version" -DCMAKE_PREFIX_PATH="$prefix" -DWANTED_VERSION=$version &>log || fail "version $version was found"
    grep -q 'considered but not accepted' log || fail "not refused for its version: $(<log)"
done
