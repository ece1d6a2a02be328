#!/usr/bin/env bash
# Today's `harrow` reads the logs, results and config files of 0.1.0, and finds in them what 0.1.0 found.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"
# shellcheck source=tests/release/figures.sh
source "$SOURCE_DIR/tests/release/figures.sh"

# Prints a line for each value or finding of the release that is lost or changed. Additions are allowed.
differences() {
    jq --raw-output --slurpfile old "$1" '. as $new | $old[0] |
        ((.findings // []) - ($new.findings // []) | .[] | "the finding \(tojson) is gone"),
        (del(.findings) | tostream | select(length == 2 and .[1] != {}) | . as [$path, $value] |
            ($new | getpath($path)) as $now | select($now != $value) |
            "\($path | map(tostring) | join(".")) was \($value), and is \($now)")'
}

cd "$SOURCE_DIR/tests/release/0.1.0-d7576f8"
for file in logs/* results/* configs/*; do
    expected=expected/$file.json
    expect_json 'length > 0' "$(<"$expected")"
    found=$(figures "$harrow" "$file" 2>"$scratch/err") || fail "$file is refused: $(<"$scratch/err")"
    changes=$(differences "$expected" <<<"${found:-null}")
    [[ -z $changes ]] || fail "$file:"$'\n'"$changes"
done
"$harrow" report logs/* results/* -o "$scratch/page.html" >/dev/null || fail "no page can be made of the files"
