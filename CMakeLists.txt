# Sources are found by folder, so adding a file or a test needs no change to the build.
cmake_minimum_required(VERSION 3.25)

file(STRINGS include/harrow/base.h version_line REGEX "define HARROW_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(harrow VERSION ${version} DESCRIPTION "A generational, compacting garbage collector" LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(HARROW_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
option(HARROW_DAEMON "Build harrowd, which needs libmicrohttpd" ON)
option(HARROW_FUZZERS "Build the libFuzzer targets, which need clang" OFF)
option(HARROW_LONG_TESTS "Add the long tests, and run the others in full" OFF)
option(HARROW_MICROBENCHMARKS "Build harrow-micro, which needs C++ and Google Benchmark" ON)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

include(cmake/compiler.cmake)
include(cmake/sources.cmake)
include(cmake/libraries.cmake)

# A project that includes this one gets the library alone.
if(PROJECT_IS_TOP_LEVEL)
    enable_testing()
    include(cmake/programs.cmake)
    include(cmake/simulation.cmake)
    include(cmake/tests.cmake)
    include(cmake/fuzzers.cmake)
    include(cmake/install.cmake)
    include(cmake/debian.cmake)
endif()
