#!/usr/bin/env bash
# Kestrel under load on 64 connections, for KESTREL_SECONDS in each of KESTREL_MODES. A run of ten minutes or more
# must also end within 20% of the memory that it had at minute 3.
# shellcheck source=tests/hosts/dotnet/helpers.sh
source "$SOURCE_DIR/tests/hosts/dotnet/helpers.sh"

readonly SETTLED_SECONDS=180 LONG_RUN_SECONDS=600
seconds=${KESTREL_SECONDS:-5}
web=$(build_program "$SOURCE_DIR/tests/hosts/dotnet/Web")
(($(nproc) > 1)) || export HWLOC_SYNTHETIC='core:2 pu:1' DOTNET_PROCESSOR_COUNT=2
server_pid=
trap '[[ -z $server_pid ]] || kill "$server_pid"; rm -rf "$scratch"' EXIT

resident_kib() {
    awk '/^VmRSS:/ { print $2 }' "/proc/$server_pid/status"
}

# load SECONDS. A request may be slow on a busy machine, but none may fail.
load() {
    wrk --threads 1 --connections 64 --duration "$1" --timeout 60 "$url/order" | tee "$scratch/wrk"
    grep -qE '^ +[1-9][0-9]* requests in' "$scratch/wrk" || fail "no request was answered"
    ! grep -qE 'Socket errors|Non-2xx' "$scratch/wrk" || fail "requests failed: $(<"$scratch/err")"
}

load_and_compare_memory() {
    local settled_kib final_kib
    load "$SETTLED_SECONDS"
    settled_kib=$(resident_kib)
    load $((seconds - SETTLED_SECONDS))
    final_kib=$(resident_kib)
    echo "resident: $settled_kib KiB at minute 3, $final_kib KiB at the end"
    ((final_kib * 10 <= settled_kib * 12 && final_kib * 10 >= settled_kib * 8)) || fail "memory changed by over 20%"
}

mkfifo "$scratch/address"
for mode in ${KESTREL_MODES:-workstation server}; do
    is_server=false
    [[ $mode == workstation ]] || is_server=true
    "$harrow" dotnet --set "Server=$is_server" --set "EventLog=$scratch/log" "$web" >"$scratch/address" 2>"$scratch/err" &
    server_pid=$!
    read -r url <"$scratch/address" || fail "the server did not start: $(<"$scratch/err")"
    expect_json '.HarrowVersion != null' "$(curl --silent --fail --noproxy '*' "$url/configuration")"

    if ((seconds >= LONG_RUN_SECONDS)); then load_and_compare_memory; else load "$seconds"; fi

    expect_json ".processes[0] | .pid == $server_pid and .backend == \"$mode\"" "$("$harrow" ps --json)"
    expect_json '.PauseGoal.value == 7' "$("$harrow" set "$server_pid" PauseGoal=7ms --json)"
    expect_json '.generation == 2 and .gen_collections[2] > 0' "$("$harrow" collect "$server_pid" --json)"
    expect_json 'any(.types[]; .name == "Order")' "$("$harrow" histogram "$server_pid" --json)"

    kill "$server_pid"
    wait "$server_pid" || fail "the server ended with status $?: $(<"$scratch/err")"
    server_pid=
    [[ ! -s $scratch/err ]] || fail "the server reported: $(<"$scratch/err")"
    expect_json ".backend == \"$mode\"" "$(tail -n 1 "$scratch/log")"
done
