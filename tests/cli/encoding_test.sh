#!/usr/bin/env bash
# Names of files and commands may hold any bytes, but JSON, CSV and the page are always UTF-8.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

# UTF-8 of each length, which stays; then Latin-1, a surrogate, a value beyond Unicode, and one spelled too long.
valid=$'\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbd'
name=$valid$'-caf\xe9-\xed\xa0\x80-\xf5\xb0\xb0\xb0-\xc0\xaf'
repaired="$valid-caf?-???-????-??"

# jq would mend the text itself, so it cannot be the judge.
expect_repaired() {
    "$@" >"$scratch/out" 2>"$scratch/err" || fail "$*: $(<"$scratch/err")"
    python3 -c 'import sys; sys.stdin.buffer.read().decode()' <"$scratch/out" || fail "$*: not UTF-8"
    grep -qF "$repaired" "$scratch/out" || fail "$*: the name is missing"
}

log=$scratch/$name.jsonl
"$harrow" bench cache --size small --threads 1 --set Gen0Size=256KB --set "EventLog=$log" >/dev/null
expect_repaired "$harrow" config --json --set "EventLog=$log"
expect_repaired "$harrow" report "$log" --json
expect_repaired "$harrow" report "$log" --csv
expect_repaired "$harrow" report "$log" -o /dev/stdout

cat >"$scratch/$name" <<'END'
#!/bin/sh
: >"${HARROW_EventLog%/*}/1"
END
chmod +x "$scratch/$name"
for format in --json --csv; do
    expect_repaired "$harrow" sweep Gen0Size=1MB,2MB --runs 1 $format -- "$scratch/$name"
done

# Earlier releases stored such names as they were.
echo "{\"workload\": \"$name\", \"wall_s\": 1}" >"$scratch/stored.json"
expect_repaired "$harrow" report "$scratch/stored.json" --json
