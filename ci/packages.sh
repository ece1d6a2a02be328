# shellcheck shell=bash
# The Debian packages that the project needs, and how to get them. Sourced by the other scripts.

# shellcheck disable=SC2034
readonly BUILD_PACKAGES=(
    gcc g++ binutils libc6-dev cmake ninja-build pkg-config
    libhwloc-dev libnuma-dev libjson-c-dev libexpat1-dev libjemalloc-dev libbenchmark-dev libcmocka-dev
    libjs-chart.js libmicrohttpd-dev
)
# shellcheck disable=SC2034
readonly TEST_PACKAGES=(jq valgrind python3 curl wrk libgc-dev)
# shellcheck disable=SC2034
readonly PACKAGING_PACKAGES=(git clang make dpkg-dev file rustc)
# shellcheck disable=SC2034
readonly FUZZ_PACKAGES=(clang libclang-rt-14-dev)
# shellcheck disable=SC2034
readonly LINT_PACKAGES=(git clang-format clang-tidy shellcheck flake8 mypy rustfmt rust-clippy)
# shellcheck disable=SC2034
readonly MODEL_PACKAGES=(spin gcc libc6-dev)
# shellcheck disable=SC2034
readonly PEER_PACKAGES=(python3 libgc-dev)
# shellcheck disable=SC2034
readonly BROWSER_PACKAGES=(chromium chromium-driver python3-selenium)
# shellcheck disable=SC2034
readonly GUEST_PACKAGES=(qemu-system-x86 busybox-static cpio jq)
# shellcheck disable=SC2034
readonly AARCH64_PACKAGES=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross libstdc++6-arm64-cross qemu-user jq)
# Built for arm64, and only unpacked.
# shellcheck disable=SC2034
readonly AARCH64_SYSROOT_PACKAGES=(
    libhwloc-dev libhwloc15 libudev1 libnuma-dev libnuma1 libjson-c-dev libjson-c5 libcmocka-dev libcmocka0
    libexpat1-dev libexpat1 libjemalloc-dev libjemalloc2
)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# Installs those of its arguments that are missing; with none missing it needs neither root nor the network.
install_packages() (
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. The equivalents of these are needed: $*" >&2
        return
    fi
    # Suites run side by side, and apt refuses to.
    exec {lock}</var/lib/dpkg
    flock "$lock"
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq >&2
    # Recommendations would bring hwloc's plug-ins, which add milliseconds to the start of a heap on a described machine.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2 {lock}<&-
)

has_dotnet_10() {
    [[ -x $1/dotnet && $("$1/dotnet" --list-sdks) =~ (^|$'\n')10\. && $("$1/dotnet" --list-runtimes) == *"AspNetCore.App 10."* ]]
}

# Puts a .NET 10 SDK with ASP.NET on PATH and in DOTNET_ROOT: the user's, or else one from conda-forge.
use_dotnet() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/harrow/dotnet on_path root
    on_path=$(dirname "$(realpath "$(command -v dotnet || echo .)")")
    for root in "$on_path" "${DOTNET_ROOT:-}" "$prefix/lib/dotnet" ""; do
        if has_dotnet_10 "$root"; then break; fi
    done
    if [[ -z $root ]]; then
        root=$prefix/lib/dotnet
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge dotnet-sdk=10 dotnet-aspnetcore=10 >&2 &&
            has_dotnet_10 "$root" || return
    fi
    export DOTNET_ROOT=$root PATH=$root:$PATH
}

# Puts Biome on PATH: the user's, or else one from conda-forge. Debian's ESLint is too old to parse the pages' scripts.
use_biome() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/harrow/biome
    PATH=$PATH:$prefix/bin
    command -v biome >/dev/null || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge biome=2.4 >&2
}

# Puts the diagnostic tools, and the runtimes of the versions that it is given, from conda-forge in the folder that
# DOTNET_EXTRAS then names.
use_dotnet_extras() {
    local version create=(micromamba create --yes --quiet --channel conda-forge --prefix)
    export DOTNET_EXTRAS=${XDG_CACHE_HOME:-$HOME/.cache}/harrow
    for version in "$@"; do
        [[ -x $DOTNET_EXTRAS/dotnet$version/lib/dotnet/dotnet ]] ||
            "${create[@]}" "$DOTNET_EXTRAS/dotnet$version" "dotnet-runtime=$version" >&2 || return
    done
    # The tools run on the .NET that is there already.
    [[ -d $DOTNET_EXTRAS/diagnostics/libexec/dotnet-diagnostics ]] ||
        "${create[@]}" "$DOTNET_EXTRAS/diagnostics" --no-deps dotnet-diagnostics >&2
}

# unpack_packages ARCHITECTURE FOLDER PACKAGE...: unpacks Debian's packages into the folder, unless it has them.
# Nothing is installed, and apt keeps its lists apart from the system's. A package written `NAME:depends` stands for
# those that it depends on.
unpack_packages() (
    local architecture=$1 folder package archive
    folder=$(realpath --canonicalize-missing "$2")
    shift 2
    [[ ! -f $folder/unpacked || $(<"$folder/unpacked") != "$*" ]] || return 0

    echo "Unpacking $* for $architecture" >&2
    rm -rf "$folder"
    mkdir -p "$folder/apt/lists/partial"
    cd "$folder/apt" || return
    local names=() apt=(
        -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o "APT::Sandbox::User=$(id -un)"
        -o "Dir::State::Lists=$PWD/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD"
    )
    apt-get "${apt[@]}" -qq update
    for package in "$@"; do
        if [[ $package == *:depends ]]; then
            mapfile -t -O "${#names[@]}" names < <(apt-cache "${apt[@]}" depends "${package%:*}" | sed -n 's/^ *Depends: //p')
        else
            names+=("$package")
        fi
    done
    apt-get "${apt[@]}" -qq download "${names[@]}"
    for archive in *.deb; do
        dpkg-deb --extract "$archive" "$folder"
    done
    rm -rf "$folder/apt"
    echo "$*" >"$folder/unpacked"
)
