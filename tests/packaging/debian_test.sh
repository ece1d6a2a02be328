#!/usr/bin/env bash
# The .deb holds a working installation, and depends on what that loads.
# shellcheck source=tests/packaging/helpers.sh
source "$SOURCE_DIR/tests/packaging/helpers.sh"

cpack --config "$build/CPackConfig.cmake" -B "$scratch"
dpkg-deb --raw-extract harrow_*.deb root

for file in bin/harrow{,d} lib/systemd/system/harrowd.service lib/sysusers.d/harrowd.conf share/harrow/load/{run,cache.lua} \
    include/harrow/harrow.h lib/libharrow.{so,so.0.2,a} lib/pkgconfig/harrow.pc \
    lib/cmake/harrow/harrowConfig.cmake share/harrow/profiles/server.json \
    share/doc/harrow/{copyright,CHANGELOG.md,docs/configuration.md,examples/quickstart.c}; do
    [[ -f root/usr/$file ]] || fail "the package lacks /usr/$file"
done
! dpkg-deb --contents harrow_*.deb | grep -vE '^\S+ root/root .* \./usr/' || fail "not root's, or outside /usr"
grep -qx 'libharrow 0.2 harrow (>= 0.2.*)' root/DEBIAN/shlibs || fail "other packages would depend on: $(<root/DEBIAN/shlibs)"
grep -q ldconfig root/DEBIAN/postinst || fail "the loader is not told of the library"
grep -q systemd-sysusers root/DEBIAN/postinst || fail "the daemon's user is not created"

depends=$(dpkg-deb --field harrow_*.deb Depends)
for package in libc6 libhwloc libnuma libjson-c libexpat libjemalloc libmicrohttpd; do
    [[ $depends == *"$package"* ]] || fail "$package is not among: $depends"
done
[[ ! $depends =~ -dev|cmocka|benchmark ]] || fail "a tool for building is among: $depends"

expect_json '.checksum_verified' "$(root/usr/bin/harrow bench fullgc --size small --json)"
cc quickstart.c -Iroot/usr/include -Lroot/usr/lib -lharrow -Wl,-rpath,"$scratch/root/usr/lib" -o with_shared
expect_quickstart shared ./with_shared
