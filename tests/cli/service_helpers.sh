# shellcheck shell=bash
# Sourced after helpers.sh by the tests of --http. They load only what they start, on a free loopback port.
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
url=http://127.0.0.1:$port
# shellcheck disable=SC2034
service=(python3 -B "$SOURCE_DIR/tests/cli/service.py" "$port")
# shellcheck disable=SC2034
briefly=(--http "$url/" --warm-up 0 --duration 1 --connections 2)
# shellcheck disable=SC2154
export SERVICE_IDS=$scratch/ids

expect_no_service_left() {
    local id
    while read -r id; do
        # An orphan that has ended stays a zombie, with no command line, where process 1 reaps nothing.
        ! grep -qs service.py "/proc/$id/cmdline" || fail "the service $id was left running"
    done <"$SERVICE_IDS"
}
