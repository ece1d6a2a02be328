# What `cmake --install` copies. No installed file names the prefix, so the tree can be moved afterwards.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(installed_libraries harrow_shared harrow_static)
set(installed_programs harrow)
if(HARROW_DAEMON)
    list(APPEND installed_programs harrowd)
    install(FILES daemon/harrowd.service DESTINATION lib/systemd/system)
    install(FILES daemon/harrowd.sysusers DESTINATION lib/sysusers.d RENAME harrowd.conf)
    install(DIRECTORY daemon/load DESTINATION ${CMAKE_INSTALL_DATADIR}/harrow USE_SOURCE_PERMISSIONS)
endif()
add_custom_target(installed_files)
add_dependencies(installed_files ${installed_libraries} ${installed_programs})

install(TARGETS ${installed_programs} harrow_dotnet LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS ${installed_libraries} EXPORT harrow INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/harrow TYPE INCLUDE)
install(DIRECTORY config/profiles DESTINATION ${CMAKE_INSTALL_DATADIR}/harrow)
install(FILES docs/harrow.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES cli/harrow.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME harrow)

harrow_glob(top_level_documents *.md)
install(FILES ${top_level_documents} TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC)

# find_package(harrow). The targets depend on no others, so their export is the whole package.
# It accepts the versions that share its soname.
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/harrow)
install(EXPORT harrow NAMESPACE harrow:: FILE harrowConfig.cmake DESTINATION ${package_directory})
write_basic_package_version_file(harrowConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/harrowConfigVersion.cmake DESTINATION ${package_directory})

# pkg-config. With Requires.private, --static would also ask for the dependencies' own, such as libudev,
# which their Debian packages do not bring.
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_link_flags " " private_libraries)
configure_file(cmake/harrow.pc.in harrow.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/harrow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
