# shellcheck shell=bash
# Sourced by the tests that plant a fault in a copy of the source, to see that it is found.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

# Leaves the shell in the copy.
copy_source() {
    cd "$scratch" || exit
    tar -C "$SOURCE_DIR" --exclude './build*' --exclude ./.git -cf - . | tar -xf -
    cmake --preset release -DCMAKE_COMPILE_WARNING_AS_ERROR=OFF --log-level=WARNING >/dev/null
}

# build_with_change FILE OLD NEW: builds harrow-sim with only this change. OLD is a part of one line.
build_with_change() {
    local text
    [[ $(grep -cF -- "$2" "$1") == 1 ]] || fail "$1 does not have this just once: $2"
    text=$(<"$1")
    printf '%s\n' "${text/"$2"/"$3"}" >"$1"
    cmake --build build --target harrow-sim >build.log || fail "$(<build.log)"
    printf '%s\n' "$text" >"$1"
}
