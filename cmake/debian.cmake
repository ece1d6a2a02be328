# `cpack --config build/CPackConfig.cmake -B build` makes a .deb of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Harrow authors")
set(CPACK_PACKAGE_DESCRIPTION "The shared and static library, its headers, the .NET plug-in, harrow and harrowd.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
# Dependencies are read from the binaries. Only linking libharrow.a needs the suggested packages.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libhwloc-dev, libnuma-dev, libjson-c-dev, libexpat1-dev")
# This also has ldconfig run when the package is installed or removed.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

if(HARROW_DAEMON)
    # In place of the script that CPack would write.
    set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/daemon/postinst)
endif()

include(CPack)
