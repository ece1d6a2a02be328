#!/usr/bin/env bash
# A profiler follows an object through every kind of collection, loaded at the start or attached later.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

program=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Diagnostics")
profiler=$scratch/profiler.so
"${CC:-cc}" -Wall -Wextra -Werror -shared -fPIC -o "$profiler" "$SOURCE_DIR/tests/hosts/dotnet/profiler.c"

for collector in stock workstation server; do
    choose_collector "$collector"
    CORECLR_ENABLE_PROFILING=1 CORECLR_PROFILER='{00000000-0000-0000-0000-000000000001}' CORECLR_PROFILER_PATH=$profiler \
        "${run[@]}" "$program" follow "$profiler" || fail "$collector, from the start"
    "${run[@]}" "$program" attach "$profiler" || fail "$collector, attached"
done
