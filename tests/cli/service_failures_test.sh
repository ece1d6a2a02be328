#!/usr/bin/env bash
# Each way in which a run with --http fails is named, and leaves no process behind.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"
# shellcheck source=tests/cli/service_helpers.sh
source "$SOURCE_DIR/tests/cli/service_helpers.sh"

# expect_failed_run PATTERN ARGUMENT...
expect_failed_run() {
    local status=0 result
    result=$(PATH=${path:-$PATH} "$harrow" compare --json --set Server=false "${briefly[@]}" "${@:2}" 2>"$scratch/err") || status=$?
    ((status == 1)) || fail "exit status $status for ${*:2}"
    expect_json ".results | length == 1 and all(.failed and .requests_per_s == null and (.error | test(\"$1\")))" "$result"
    grep -qE "$1" "$scratch/err" || fail "no '$1' in: $(<"$scratch/err")"
}

expect_failed_run 'ended at its start: exit status 3: why' -- sh -c 'echo why >&2; exit 3'
expect_failed_run 'ended at its start: exit status 0' -- true
expect_failed_run 'cannot start' -- "$scratch/missing"
expect_failed_run 'did not answer .* within 1 s at its start' --timeout 1 -- sleep 600
expect_failed_run 'did not answer .* within 1 s at its start' --timeout 1 -- "${service[@]}" mute
expect_failed_run 'is not HTTP' -- "${service[@]}" babbles
expect_failed_run 'with status 404' --http "$url/missing" -- "${service[@]}"
expect_failed_run '1 of [0-9]+ answers had a status of 400 or more' -- "${service[@]}" errs
expect_failed_run '1 socket errors' -- "${service[@]}" drops
expect_failed_run 'ended under load: exit status 3: out of luck' -- "${service[@]}" crashes
expect_failed_run '1 of [0-9]+ requests timed out after 1 s' --timeout 1 --duration 3 -- "${service[@]}" dawdles
expect_failed_run 'did not answer .* after the load' --timeout 2 -- "${service[@]}" hangs
expect_failed_run 'never used Harrow' -- env "HARROW_EventLog=$scratch/elsewhere" "${service[@]}"
path=$scratch expect_failed_run 'needs wrk.*No such file' -- "$(python3 -c 'import sys; print(sys.executable)')" "${service[@]:1}"
expect_exit 1 'failed with the starting settings: .* status 404' tune --http "$url/missing" -- "${service[@]}"
expect_no_service_left

HARROW_EventLog=$scratch/elsewhere "${service[@]}" &
trap 'kill $!; rm -rf "$scratch"' EXIT
until curl --silent --noproxy '*' "$url/"; do sleep 0.05; done
expect_failed_run 'already listening' -- touch "$scratch/started"
[[ ! -e $scratch/started ]] || fail "the command was started all the same"

for bad in "127.0.0.1:$port" "https://127.0.0.1:$port/" http://127.0.0.1:65536/ "$url/a b" --script=x; do
    expect_exit 2 'takes http://HOST' compare --http "$bad" -- true
done
expect_exit 2 'the command that starts the service' compare --http "$url"
expect_exit 2 'takes no workload' compare --http "$url" trees -- true
expect_exit 2 'need --http' compare --duration 1 -- true
expect_exit 2 'from 0 to' compare --http "$url" --warm-up soon -- true
