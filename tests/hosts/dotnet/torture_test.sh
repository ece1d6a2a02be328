#!/usr/bin/env bash
# Everything that C# can do to a heap, at once.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

torture=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Torture")
for mode in workstation server; do
    choose_collector "$mode"
    expect_torture_passes "$torture"
done
