# libharrow.so and libharrow.a. The collector is compiled once, and every host links the same objects.
pkg_check_modules(harrow_packages REQUIRED IMPORTED_TARGET hwloc numa json-c expat)
set(library_dependencies PkgConfig::harrow_packages Threads::Threads m)

harrow_glob(config_sources config/*.c)
harrow_glob(collector_sources os/*.c numa/*.c core/*/*.c workstation-gc/*.c server-gc/*.c instance/*.c control/*.c)
harrow_glob(native_host_sources hosts/native/*.c)

add_library(harrow_config OBJECT ${config_sources})
add_library(harrow_collector OBJECT ${collector_sources})
add_library(harrow_native_host OBJECT ${native_host_sources})
foreach(objects harrow_config harrow_collector harrow_native_host)
    set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${objects} PRIVATE -fno-semantic-interposition)
    target_link_libraries(${objects} PRIVATE ${library_dependencies})
endforeach()
set(collector_objects $<TARGET_OBJECTS:harrow_config> $<TARGET_OBJECTS:harrow_collector>)
set(library_objects ${collector_objects} $<TARGET_OBJECTS:harrow_native_host>)

add_library(harrow_shared SHARED ${library_objects})
# A sanitizer's runtime may be left for the executable to bring.
if(NOT HARROW_SANITIZE)
    target_link_options(harrow_shared PRIVATE LINKER:--no-undefined)
endif()
# Programs are compiled again for each minor release, so the soname keeps older ones from starting on this library.
set_target_properties(harrow_shared PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Visibility means nothing between the members of an archive, so they are merged into one object whose hidden
# symbols can be made local.
add_custom_command(
    OUTPUT harrow.o
    COMMAND ${CMAKE_LINKER} --relocatable -o harrow.o ${library_objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden harrow.o
    DEPENDS harrow_config harrow_collector harrow_native_host ${library_objects}
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(harrow_static STATIC ${PROJECT_BINARY_DIR}/harrow.o)
set_target_properties(harrow_static PROPERTIES LINKER_LANGUAGE C
                      ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

foreach(library harrow_shared harrow_static)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME harrow)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
target_link_libraries(harrow_shared PRIVATE ${library_dependencies})
# Flags mean the same once installed, where our imported targets do not exist.
set(static_link_flags ${harrow_packages_LDFLAGS} -lm -pthread)
target_link_libraries(harrow_static INTERFACE ${static_link_flags})

add_library(harrow::harrow ALIAS harrow_shared)
add_library(harrow::static ALIAS harrow_static)
set_target_properties(harrow_shared PROPERTIES EXPORT_NAME harrow)
set_target_properties(harrow_static PROPERTIES EXPORT_NAME static)

# The plug-in for the .NET runtime. Building it needs no .NET.
if(PROJECT_IS_TOP_LEVEL)
    harrow_glob(dotnet_host_sources hosts/dotnet/*.c)
    add_library(harrow_dotnet_host OBJECT ${dotnet_host_sources})
    set_target_properties(harrow_dotnet_host PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(harrow_dotnet_host PRIVATE ${library_dependencies})
    set(plugin_objects $<TARGET_OBJECTS:harrow_dotnet_host> ${collector_objects})

    add_library(harrow_dotnet MODULE ${plugin_objects})
    set_target_properties(harrow_dotnet PROPERTIES OUTPUT_NAME harrow-dotnet)
    target_link_libraries(harrow_dotnet PRIVATE ${library_dependencies})

    # The same as one file that needs only glibc, for ci/package. A process has one library of each soname, so any that
    # came with the plug-in would be given to the program in place of the system's. What is linked in is hidden instead.
    # That needs archives which are fit for a shared library, as Debian's are, so it is built only on request.
    harrow_glob(portable_sources hosts/dotnet/portable/*.c)
    add_library(harrow_dotnet_portable MODULE EXCLUDE_FROM_ALL ${plugin_objects} ${portable_sources})
    set_target_properties(harrow_dotnet_portable PROPERTIES OUTPUT_NAME harrow-dotnet
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/portable)
    target_include_directories(harrow_dotnet_portable PRIVATE ${harrow_packages_INCLUDE_DIRS})
    target_link_libraries(harrow_dotnet_portable PRIVATE -l:libjson-c.a -l:libexpat.a Threads::Threads m)
    target_link_options(harrow_dotnet_portable PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
endif()

# The same objects with their internal names in reach, for the project's own programs and tests.
harrow_add_archive(harrow_internal SOURCES ${library_objects} USES ${library_dependencies})
set_target_properties(harrow_internal PROPERTIES EXCLUDE_FROM_ALL ON)
