# shellcheck shell=bash
# Sourced by the packaging tests, which work in a scratch directory outside the checkout.
# shellcheck source=tests/cli/helpers.sh
source "$SOURCE_DIR/tests/cli/helpers.sh"

build=$1
prefix=$scratch/moved
cd "$scratch" || exit
cp "$SOURCE_DIR"/examples/quickstart.c "$SOURCE_DIR"/tests/packaging/consumer/* .

# Installs in one place and moves the result to $prefix, so that a recorded path would be wrong.
install_and_move() {
    cmake --install "$build" --prefix "$scratch/original" >/dev/null
    mv "$scratch/original" "$prefix"
    libdir=$(dirname "$(find "$prefix" -name libharrow.a)")
    export PKG_CONFIG_PATH=$libdir/pkgconfig
}

# expect_quickstart shared|static PROGRAM: it is linked that way, and gets the right answer.
expect_quickstart() {
    local linkage=static output
    if [[ $(readelf --dynamic "$2") == *"[libharrow.so."* ]]; then linkage=shared; fi
    [[ $linkage == "$1" ]] || fail "$2 has the $linkage library"
    output=$("$2")
    [[ $output == "sum 49995000000 after "* ]] || fail "$2 printed: $output"
}

# Builds and runs the project in consumer/. The arguments are for cmake.
expect_consumer_works() {
    cmake -S . -B consumer --log-level=WARNING "$@"
    cmake --build consumer --parallel "$(nproc)"
    expect_quickstart shared consumer/with_shared
    expect_quickstart static consumer/with_static
}
