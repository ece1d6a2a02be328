#!/usr/bin/env bash
# Today's `harrow` reads the logs, results and config files of each release, and finds in them what the release found.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"
# shellcheck source=tests/release/figures.sh
source "$SOURCE_DIR/tests/release/figures.sh"

# Prints a line for each value or finding of the release that is lost or changed. Additions are allowed. Which
# setting a log calls for is today's opinion, and not stored in it, so there a suggestion need only still be made.
differences() {
    jq --raw-output --slurpfile old "$1" --arg file "$1" '
        def any_advice: if $file | startswith("expected/logs/") then .findings[].try |= (. != "") else . end;
        any_advice as $new | $old[0] | any_advice |
        ((.findings // []) - ($new.findings // []) | .[] | "the finding \(tojson) is gone"),
        (del(.findings) | tostream | select(length == 2 and .[1] != {} and .[1] != []) | . as [$path, $value] |
            ($new | getpath($path)) as $now | select($now != $value) |
            "\($path | map(tostring) | join(".")) was \($value), and is \($now)")'
}

for release in "$SOURCE_DIR"/tests/release/*/; do
    cd "$release"
    for file in logs/* results/* configs/*; do
        expected=expected/$file.json
        expect_json 'length > 0' "$(<"$expected")"
        found=$(figures "$harrow" "$file" 2>"$scratch/err") || fail "$release$file is refused: $(<"$scratch/err")"
        changes=$(differences "$expected" <<<"${found:-null}")
        [[ -z $changes ]] || fail "$release$file:"$'\n'"$changes"
    done
    "$harrow" report logs/* results/* -o "$scratch/page.html" >/dev/null || fail "no page can be made of the files in $release"
done

cd "$SOURCE_DIR/tests/release/0.1.0-d1c7beb"
expect_json '.notes == [] and [.results[].configuration] == ["Gen0Size=256KB", "Gen0Size=1MB", "Gen0Size=8MB"]' \
    "$("$harrow" report --json results/sweep-shard-*.json)"

# Only other programs read these. One that takes today's files must take the stored ones, so the two must have one form.
expect_same_form() {
    jq "$1" "$2" >"$scratch/form"
    changes=$(jq "$1" "$3" | differences "$scratch/form")
    [[ -z $changes ]] || fail "$2:"$'\n'"$changes"
}

"$harrow" minheap cache --size small --threads 1 --json >"$scratch/minheap.json"
expect_same_form 'map_values(type)' outputs/minheap.json "$scratch/minheap.json"
"$1/tests/control_subject" 0 <<<"$scratch/today.heapsnapshot" >/dev/null
expect_same_form '{meta: .snapshot.meta, parts: map_values(type)}' outputs/list.heapsnapshot "$scratch/today.heapsnapshot"
