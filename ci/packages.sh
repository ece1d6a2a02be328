# shellcheck shell=bash
# The Debian packages that the project needs, and how to get them. Sourced by the other scripts.

# shellcheck disable=SC2034
readonly BUILD_PACKAGES=(
    gcc g++ binutils libc6-dev cmake ninja-build pkg-config
    libhwloc-dev libnuma-dev libjson-c-dev libxml2-dev libjemalloc-dev libbenchmark-dev libcmocka-dev
    libjs-chart.js
)
# shellcheck disable=SC2034
readonly TEST_PACKAGES=(jq valgrind)
# shellcheck disable=SC2034
readonly PACKAGING_PACKAGES=(git clang make dpkg-dev file)
# shellcheck disable=SC2034
readonly FUZZ_PACKAGES=(clang libclang-rt-14-dev)
# shellcheck disable=SC2034
readonly LINT_PACKAGES=(git clang-format clang-tidy shellcheck flake8)
# shellcheck disable=SC2034
readonly MODEL_PACKAGES=(spin gcc libc6-dev)
# shellcheck disable=SC2034
readonly HTTP_PACKAGES=(curl wrk)
# shellcheck disable=SC2034
readonly BROWSER_PACKAGES=(chromium chromium-driver python3-selenium)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# Installs those of its arguments that are missing; with none missing it needs neither root nor the network.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. The equivalents of these are needed: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq >&2
    # Recommendations would bring hwloc's plug-ins, which add milliseconds to the start of every heap.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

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
