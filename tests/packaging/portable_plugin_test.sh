#!/usr/bin/env bash
# ci/package makes nothing of a plug-in that would shut out a system, or offer the program a library's symbols.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

# A build whose plug-in is whatever the test puts there.
mkdir -p fake/build/portable
printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(harrow VERSION 1 LANGUAGES NONE)' \
    'add_custom_target(harrow_dotnet_portable)' >fake/CMakeLists.txt
cmake -S fake -B fake/build -G Ninja >/dev/null

# expect_refusal REASON CODE OPTION...: of a plug-in that has that code beside its entries.
expect_refusal() {
    cc -shared -fPIC -xc - "${@:3}" -o fake/build/portable/libharrow-dotnet.so \
        <<<"int getpid(void); void GC_VersionInfo(void) { getpid(); } void GC_Initialize(void) {} $2"
    ! "$SOURCE_DIR/ci/package" fake/build packages &>err || fail "no refusal for: $1"
    grep -q "No package is made.*$1" err || fail "no '$1' in: $(<err)"
    [[ ! $(ls packages) ]] || fail "made $(ls packages)"
}

expect_refusal 'needs GLIBC_2.36' 'unsigned arc4random(void); __attribute__((used)) static void salt(void) { arc4random(); }'
expect_refusal 'needs libexpat.so.1' '' -Wl,--no-as-needed -lexpat
expect_refusal 'exports .*XML_Parse' 'void XML_Parse(void) {}'
