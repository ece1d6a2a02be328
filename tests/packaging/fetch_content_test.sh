#!/usr/bin/env bash
# FetchContent builds the library alone, with only a C compiler and the library's own dependencies.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

# A repository of the files as they are now, committed or not.
git init --quiet --initial-branch=main origin
snapshot=(git --git-dir="$scratch/origin/.git" --work-tree="$SOURCE_DIR" -c user.name=test -c user.email=)
"${snapshot[@]}" add --all
"${snapshot[@]}" commit --quiet --no-gpg-sign --message=Snapshot

mkdir packages
for package in hwloc numa json-c expat; do
    cp "$(pkg-config --variable=pcfiledir "$package")/$package.pc" packages
done
export PKG_CONFIG_LIBDIR=$scratch/packages PKG_CONFIG_PATH='' CXX=false

expect_consumer_works -DHARROW_URL="file://$scratch/origin"

built=$(find consumer/_deps/harrow-build \( -name '*.a' -o -name '*.so' -o -path '*/bin/*' \) -printf '%f\n' | sort)
[[ $built == $'libharrow.a\nlibharrow.so' ]] || fail "more or less than the library was built: $built"
