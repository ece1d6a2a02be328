#!/usr/bin/env bash
# `harrow why` names a service's leak and the static that holds it: while it runs, and from the file that it leaves.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"
# shellcheck source=tests/hosts/dotnet/oddities.sh
source "$SOURCE_DIR/tests/hosts/dotnet/oddities.sh"

service=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/LeakyService")
(($(nproc) > 1)) || export HWLOC_SYNTHETIC='core:2 pu:1' DOTNET_PROCESSOR_COUNT=2
pid=
trap '[[ -z $pid ]] || kill "$pid"; rm -rf "$scratch"' EXIT
ulimit -c 0

# visit COUNT
visit() {
    curl --silent --fail --fail-early --noproxy '*' "$url/visit?[1-$1]" >/dev/null
}

# expect_leak_in FILE|PID LEAST_COUNT
expect_leak_in() {
    expect_json ".type == \"System.Byte[]\" and .path_count >= $2 and .path == [{name: \"(Statics)\"},
        {name: \"static Shop.Audit.Sessions\"}, {name: \"System.Collections.Generic.List<Shop.Session>\"},
        {field: \"_items\", name: \"Shop.Session[]\"}, {field: .path[4].field, name: \"Shop.Session\"},
        {field: \"Transcript\", name: \"System.Byte[]\"}]" "$("$harrow" why "$1" --json)"
}

mkfifo "$scratch/address"
for mode in workstation server; do
    choose_collector "$mode"
    "${run[@]}" --set HeapHardLimit=48MB --set "OutOfMemorySnapshot=$scratch/oom-%p.heapsnapshot" "$service" \
        >"$scratch/address" 2>"$scratch/err" &
    pid=$!
    read -r url <"$scratch/address" || fail "the service did not start: $(<"$scratch/err")"
    grep -q libmscordaccore "/proc/$pid/maps" || fail "the library of names would be loaded only when memory has run out"
    visit 300
    expect_json '.types | any(.name == "Shop.Session" and .count == 300) and all(.name | startswith("(") | not)' \
        "$("$harrow" histogram "$pid" --json)"
    expect_leak_in "$pid" 300
    expect_oddities_in "$pid"
    expect_path "$scratch/oddities.heapsnapshot" InGenericStatic '(Statics)' 'static Shop.Pool<Shop.InGenericStatic>.Spare'
    expect_path "$scratch/oddities.heapsnapshot" InThreadStatic '(Statics)' 'thread static Shop.Oddities.mine'

    ! visit 10000 || fail "the service outlived its leak"
    snapshot=$scratch/oom-$pid.heapsnapshot
    ! wait "$pid" || fail "the service ended well"
    pid=
    grep -qF "harrow why $snapshot" "$scratch/err" || fail "the service said: $(<"$scratch/err")"
    [[ $(stat --format=%a "$snapshot") == 600 ]] || fail "others can read the snapshot"
    expect_leak_in "$snapshot" 1500
done
