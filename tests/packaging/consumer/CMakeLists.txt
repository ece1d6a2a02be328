# A user's project. It fetches Harrow if given a URL, and otherwise finds it installed.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)

if(HARROW_URL)
    include(FetchContent)
    FetchContent_Declare(harrow GIT_REPOSITORY ${HARROW_URL} GIT_TAG main)
    FetchContent_MakeAvailable(harrow)
else()
    find_package(harrow ${WANTED_VERSION} REQUIRED)
endif()

add_executable(with_shared quickstart.c)
target_link_libraries(with_shared PRIVATE harrow::harrow)

add_executable(with_static quickstart.c)
target_link_libraries(with_static PRIVATE harrow::static)
