#!/usr/bin/env bash
# --http with the real wrk: what is measured of a service, and that nothing of it is left.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"
# shellcheck source=tests/cli/service_helpers.sh
source "$SOURCE_DIR/tests/cli/service_helpers.sh"
once=(compare --runs 1 --json --set Server=false "${briefly[@]}")

if [[ -x $1/bin/harrowd ]]; then
    result=$("$harrow" compare --runs 1 --json "${briefly[@]}" --http "$url/v1/config" -- "$1/bin/harrowd" --listen "127.0.0.1:$port")
    expect_json '[.results[].configuration] == ["workstation", "server"] and .results[1].against == "workstation"' "$result"
    expect_json '.results | all(.requests_per_s > 0 and 0 < .latency_p50_ms and .latency_p50_ms <= .latency_p99_ms and
        .latency_p99_ms <= .latency_max_ms and .max_rss_mib > 1 and .cpu_s > 0 and .wall_ratio == null)' "$result"
fi

# Only the pause under load counts. The script around the service is not all that is measured, and a shell would
# choke on the URL.
# shellcheck disable=SC2016
result=$("$harrow" "${once[@]}" --http "$url/?a='&b=\$(;" -- sh -c '"$@"; exit' sh "${service[@]}")
expect_json '.results | length == 1 and (.[0] | .pauses == 1 and .pause_max_ms == 7 and .max_rss_mib > 5)' "$result"
expect_json '.results[0].pauses == 0' "$("$harrow" "${once[@]}" --warm-up 1 -- "${service[@]}")"

expect_json '.results[0].failed == false' "$("$harrow" "${once[@]}" -- "${service[@]}" stubborn)"
expect_no_service_left

# Ctrl-C under load.
mkdir "$scratch/path"
printf '#!/bin/sh\necho $$ >"%s"\nexec "%s" "$@"\n' "$scratch/wrk_id" "$(command -v wrk)" >"$scratch/path/wrk"
chmod +x "$scratch/path/wrk"
PATH=$scratch/path:$PATH "$harrow" "${once[@]}" --duration 100 -- "${service[@]}" stubborn >"$scratch/out" 2>&1 &
until [[ -s $scratch/wrk_id ]]; do sleep 0.05; done
kill -INT $!
status=0
wait $! || status=$?
((status == 130)) || fail "exit status $status after Ctrl-C: $(<"$scratch/out")"
[[ ! -e /proc/$(<"$scratch/wrk_id") ]] || fail "wrk was left running"
expect_no_service_left
