# shellcheck shell=bash
# Sourced by the tests that run `harrow`. Their first argument is the build directory.
set -euo pipefail

harrow=$1/bin/harrow
# shellcheck disable=SC2034
harrow_sim=$1/bin/harrow-sim
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

# if_long FULL USUAL: prints the first under `ci/test all`, and otherwise the second.
if_long() {
    if [[ ${LONG_TESTS:-} ]]; then echo "$1"; else echo "$2"; fi
}

# For a run of `harrow stress` on real threads: about a second.
# shellcheck disable=SC2034
case $SANITIZERS in
'') stress_operations=$(if_long 400000 60000) ;;
*thread*) stress_operations=$(if_long 20000 8000) ;;
*) stress_operations=$(if_long 60000 20000) ;;
esac

# expect_json FILTER JSON: the jq filter must give true.
expect_json() {
    [[ $(jq "$1" <<<"$2") == true ]] || fail "not true: $1"$'\n'"of: $2"
}

# expect_exit STATUS PATTERN ARGUMENT...: success prints the pattern to stdout; failure to stderr, and no result.
expect_exit() {
    local expected=$1 pattern=$2 status=0 stream=out
    shift 2
    "$harrow" "$@" >"$scratch/out" 2>"$scratch/err" || status=$?
    ((status == expected)) || fail "harrow $*: exit status $status, not $expected: $(<"$scratch/err")"
    if ((expected != 0)); then
        stream=err
        [[ ! -s $scratch/out ]] || fail "harrow $*: printed a result"
    fi
    grep -qiE -- "$pattern" "$scratch/$stream" || fail "harrow $*: no '$pattern' in: $(<"$scratch/$stream")"
}

# expect_checksums SIZE OPTION...: the rows of checksums.tsv for that size. A row has one backend, unless BACKENDS lists
# values of Server or the tests are long.
expect_checksums() {
    local wanted_size=$1 size workload threads checksum allocs server is_server rows=0
    shift
    while read -r size workload threads checksum allocs; do
        [[ $size == "$wanted_size" ]] || continue
        # Under ThreadSanitizer a run takes 30 times as long, and one with a single thread adds nothing.
        [[ $SANITIZERS != thread || ($threads == 2 && $workload != large) ]] || continue
        rows=$((rows + 1))
        is_server=false
        [[ $threads == 1 && $workload != fullgc* ]] || is_server=true
        for server in ${BACKENDS:-$(if_long "false true" $is_server)}; do
            expect_json ".checksum == \"$checksum\" and .checksum_verified and .allocs == $allocs" \
                "$("$harrow" bench "$workload" --size "$size" --threads "$threads" --json "$@" --set "Server=$server")"
        done
    done <"$SOURCE_DIR/tests/bench/checksums.tsv"
    ((rows > 0)) || fail "no checksums for size $wanted_size"
}

# The number of heaps that the server backend gets here: 1 on a single processor.
server_heaps() {
    "$harrow" bench fullgc --size small --set Server=true --json | jq .heaps
}
