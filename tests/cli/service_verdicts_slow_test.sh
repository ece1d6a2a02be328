#!/usr/bin/env bash
# What compare, sweep, tune and report conclude about a service. A stand-in for wrk gives the figures, so that they do
# not depend on the machine.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"
# shellcheck source=tests/cli/service_helpers.sh
source "$SOURCE_DIR/tests/cli/service_helpers.sh"

cd "$scratch"
# With Concurrent=false it serves twice as much, at three times the latency.
cat >program <<'END'
#!/bin/sh
[ "$HARROW_Concurrent" = false ] && requests=2000 p99=9000 || requests=1000 p99=3000
echo "{\"requests\": $requests, \"duration_us\": 1000000, \"p99_us\": $p99}" >figures
exec "$@"
END
printf '#!/bin/sh\ncat figures\n' >wrk
chmod +x program wrk
PATH=$scratch:$PATH
loaded=("${briefly[@]}" -- ./program "${service[@]}")

"$harrow" sweep Concurrent=true,false --runs 2 --json "${loaded[@]}" >sweep.json
expect_json '.results[1] | .requests_per_s == 2000 and .latency_p99_ms == 9 and .verdict == "faster" and
    .against == "Concurrent=true" and .comparisons.requests_per_s == {ratio: 2, low: 2, high: 2, verdict: "better"} and
    .comparisons.latency_p99_ms.verdict == "worse"' "$(<sweep.json)"

"$harrow" compare Concurrent=false,true --set Server=false --runs 2 "${loaded[@]}" | tail -n 5 | tr -s ' \n' ' ' >ending
pattern='^Harrow, as workstation Concurrent=true, against workstation Concurrent=false: throughput worse 0.50 times .0.50 to 0.50. '
pattern+='p99 latency better 0.33 .* memory .* longest pause no clear difference'
grep -qE "$pattern" ending || fail "the comparison ends in: $(<ending)"

expect_exit 0 'Concurrent=false against Concurrent=true: better in throughput, worse in p99 latency' report sweep.json
! grep -iE 'time ratio|fastest|clearly faster' "$scratch/out" || fail "the report judges a service by its time"
expect_exit 0 ',2000,0,9,0,"Concurrent=true"$' report sweep.json --csv

"$harrow" tune --json -o tuned.json "${loaded[@]}" >tune.json
expect_json '.improved and .settings.Concurrent == "false" and .trade_offs[-1].requests_per_s == 2000' "$(<tune.json)"
expect_exit 0 'requests a second from 1000 to 2000' report tune.json
