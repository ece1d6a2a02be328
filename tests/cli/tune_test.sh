#!/usr/bin/env bash
# `harrow tune` writes a file that loads. The goal is memory, which unlike time does not depend on the machine.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

# A stand-in whose peak memory follows the settings: it keeps 100 MB unless its gen0 adapts.
cat >"$scratch/program" <<'END'
#!/bin/sh
: >"${HARROW_EventLog%/*}/1"
[ "$HARROW_Gen0Size" = auto ] && size=1M || size=100M
exec dd if=/dev/zero of=/dev/null bs=$size count=1 2>/dev/null
END
chmod +x "$scratch/program"
start=(--goal memory --seconds 60 --config "$SOURCE_DIR/config/profiles/textbook.json" --set 'HeapAffinitizeRanges=0-63' --set EventLog=none)

for file in "$scratch/tuned.json" "$scratch/tuned.config"; do
    echo precious >"$file"
    result=$("$harrow" tune "${start[@]}" -o "$file" --json -- "$scratch/program")
    expect_json '.improved and .settings.Gen0Size == "auto" and .best.max_rss_mib < .baseline.max_rss_mib - 10' "$result"
    expect_json '.Gen0Size.requested == 0 and .HeapAffinitizeRanges.requested == "0-63"' "$("$harrow" config "$file" --json 2>/dev/null)"
    [[ $(<"$file") == *EventLog*'"none"'* ]] || fail "$file lost a default that was spelled out"
    [[ $(<"$file~") == precious ]] || fail "the earlier $file was lost"
done

# Of the environment, the file keeps what shapes the heap, and not what observes or checks it.
echo '{"EventLog": "mine.jsonl", "Gen1Size": "8MB"}' >"$scratch/start.json"
variables=("HARROW_EventLog=$scratch/gc.jsonl" HARROW_Control=true "HARROW_ControlDirectory=$scratch" HARROW_Verify=true
    "HARROW_OutOfMemorySnapshot=$scratch/oom" HARROW_Stress=1000 HARROW_HeapHardLimit=1GB)
expect_written() {
    env "${variables[@]}" "$@" --goal pause -o "$scratch/clean.json" -- "$scratch/program" >/dev/null
    expect_json '.runtimeOptions.configProperties | ."System.GC.EventLog" == "mine.jsonl" and
        (keys | map(ltrimstr("System.GC."))) == ["EventLog", "Gen1Size", "HeapHardLimit"]' "$(<"$scratch/clean.json")"
}
expect_written "$harrow" tune --config "$scratch/start.json"
expect_written "HARROW_CONFIG=$scratch/start.json" "$harrow" tune

status=0
"$harrow" tune "${start[@]}" --max-memory 1MB -o "$scratch/none.json" -- "$scratch/program" >/dev/null 2>"$scratch/err" || status=$?
[[ $status == 1 && ! -e $scratch/none.json && $(<"$scratch/err") == *ceilings* ]] || fail "an impossible ceiling gave status $status"

expect_exit 0 'Nothing is clearly better' tune --goal pause -o "$scratch/same.xml" -- "$scratch/program"
expect_exit 1 'never used Harrow' tune -- true
expect_exit 2 'must end in' tune -o "$scratch/tuned.txt"
expect_exit 2 'cannot be written' tune -o "$scratch/missing/tuned.json"
expect_exit 2 'throughput, pause or memory' tune --goal speed
