#!/usr/bin/env bash
# Completion follows the help, and the man page covers every subcommand and option.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"
# shellcheck source=cli/harrow.bash
source "$SOURCE_DIR/cli/harrow.bash"

# Prints what completes the last of its arguments.
completions() {
    COMP_WORDS=("$harrow" "$@") COMP_CWORD=$#
    _harrow "$harrow" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

expect_completions() {
    [[ $(completions "${@:2}") == "$1" ]] || fail "'${*:2}' completes to '$(completions "${@:2}")'"
}

expect_completions 'tune topology top' t
expect_completions gcbench bench g
expect_completions '--max-pause --max-memory' tune --max
expect_completions memory tune --goal m
expect_completions Gen0Size= sweep Gen0S
expect_completions Verify= bench --set V
expect_completions '' compare -- g

manual=$(tr -d "\\" <"$SOURCE_DIR/docs/harrow.1")
for subcommand in $(completions ''); do
    [[ $subcommand != -* ]] || continue
    grep -qE "^\.BI? $subcommand( |$)" <<<"$manual" || fail "the man page lacks $subcommand"
    expect_exit 0 "^  .*harrow $subcommand" "$subcommand" --help
    for option in $(completions "$subcommand" --); do
        [[ $manual == *"$option"* ]] || fail "the man page lacks $option"
    done
done
