# Every tests/FOLDER/NAME_test.c is a cmocka program, and every NAME_test.sh or NAME_test.py a script that is given the
# build directory, with SOURCE_DIR, SANITIZERS and LONG_TESTS in its environment. ctest knows each as FOLDER/NAME_test.
# A program with _sim_ in its name runs on the simulated machine. A name that ends in _long_test exists only with
# HARROW_LONG_TESTS. The tests in tests/packaging and tests/browser, the scripts in tests/hosts/dotnet, and the
# manual's commands carry the labels `packaging`, `browser`, `dotnet` and `manual`.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

set(HARROW_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that has Selenium")

# The label `slow` keeps a test out of `ci/test quick`.
string(JOIN "|" slow_tests _slow _long /advice_sim /commands /compare /curves /files /interleavings_sim /many_processors /pauses_sim
       /requests /scale /stressed_cycles /tune /verified_checksums /vm)

# These catch a hang, and say nothing of speed.
set(test_timeout_s 120)
set(slow_test_timeout_s 600)
if(HARROW_LONG_TESTS)
    set(test_timeout_s 900)
    set(slow_test_timeout_s 1800)
endif()

harrow_glob(support_sources tests/support/*.c)
add_library(harrow_test_environment INTERFACE)
target_compile_definitions(harrow_test_environment INTERFACE HARROW_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           HARROW_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(harrow_test_environment INTERFACE PkgConfig::cmocka)
harrow_add_archive(harrow_test_support SOURCES ${support_sources} USES harrow_test_environment harrow_tools)
harrow_glob(simulated_support_sources tests/support/*.c tests/support/sim/*.c)
list(FILTER simulated_support_sources EXCLUDE REGEX "/support/machine\\.c$")
harrow_add_archive(harrow_simulated_test_support SOURCES ${simulated_support_sources}
                   USES harrow_test_environment harrow_simulated)

# Sets `program` to the target's name.
function(harrow_add_test_program file)
    string(REGEX REPLACE "\\.c$" "" name ${file})
    string(REPLACE "/" "_" program ${name})
    add_executable(${program} ${ARGN} tests/${file})
    if(name MATCHES "_sim_")
        target_link_libraries(${program} PRIVATE harrow_simulated_test_support)
    else()
        target_link_libraries(${program} PRIVATE harrow_test_support)
    endif()
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    set(program ${program} PARENT_SCOPE)
endfunction()

harrow_add_test_program(control/subject.c)
harrow_add_test_program(hosts/native/valgrind_subject.c)

function(harrow_add_test file)
    string(REGEX REPLACE "\\.(c|sh|py)$" "" name ${file})
    if(file MATCHES "\\.c$")
        harrow_add_test_program(${file})
        add_test(NAME ${name} COMMAND ${program})
    elseif(file MATCHES "\\.py$")
        add_test(NAME ${name} COMMAND ${HARROW_PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/${file} ${PROJECT_BINARY_DIR})
    elseif(HARROW_SANITIZE AND name MATCHES "^sim/")
        # These compare simulated runs. A sanitizer's malloc repeats its addresses only if the kernel does.
        add_test(NAME ${name} COMMAND setarch -R bash ${PROJECT_SOURCE_DIR}/tests/${file} ${PROJECT_BINARY_DIR})
    else()
        add_test(NAME ${name} COMMAND bash ${PROJECT_SOURCE_DIR}/tests/${file} ${PROJECT_BINARY_DIR})
    endif()

    set_tests_properties(${name} PROPERTIES TIMEOUT ${test_timeout_s} ENVIRONMENT
                         "SOURCE_DIR=${PROJECT_SOURCE_DIR};SANITIZERS=${HARROW_SANITIZE};LONG_TESTS=$<$<BOOL:${HARROW_LONG_TESTS}>:true>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/daemon")
    if(file MATCHES "^hosts/dotnet/.*\\.sh$")
        set_tests_properties(${name} PROPERTIES TIMEOUT ${slow_test_timeout_s} LABELS dotnet)
    elseif(name MATCHES "^manual/commands")
        set_tests_properties(${name} PROPERTIES TIMEOUT 3600 LABELS manual)
    elseif(name MATCHES "_(slow|long)_test$")
        set_tests_properties(${name} PROPERTIES TIMEOUT ${slow_test_timeout_s} LABELS slow)
    elseif(name MATCHES "(${slow_tests})_test$")
        set_tests_properties(${name} PROPERTIES LABELS slow)
    elseif(name MATCHES "^browser/")
        set_tests_properties(${name} PROPERTIES TIMEOUT ${slow_test_timeout_s} LABELS browser)
    elseif(name MATCHES "^packaging/")
        set_tests_properties(${name} PROPERTIES TIMEOUT ${slow_test_timeout_s} LABELS packaging)
    endif()
    # The longest start first, so that none is left to run alone at the end.
    if(name MATCHES "(${slow_tests}|/events|/package|/random_graph|/stress)_test$")
        set_tests_properties(${name} PROPERTIES COST 1)
    endif()
endfunction()

file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests
     ${PROJECT_SOURCE_DIR}/tests/*_test.c ${PROJECT_SOURCE_DIR}/tests/*_test.sh
     ${PROJECT_SOURCE_DIR}/tests/*_test.py)
if(NOT HARROW_LONG_TESTS)
    list(FILTER test_files EXCLUDE REGEX "_long_test")
endif()
# A sanitized library is not for installing or for .NET: only programs built the same way can load it.
# A sanitized harrowd has no jemalloc, whose metrics promtool is to check too.
if(HARROW_SANITIZE)
    list(FILTER test_files EXCLUDE REGEX "^browser/|^ci/|^manual/|^packaging/|promtool|^hosts/dotnet/.*\\.sh$")
endif()
# Long runs over big heaps take minutes under a sanitizer, and reach no code that the short ones miss.
if(HARROW_SANITIZE)
    list(FILTER test_files EXCLUDE REGEX "^(bench|core|examples|sim)/.*_(slow|long)_test|verified_checksums|^cli/advice")
endif()
# ThreadSanitizer makes everything 30 times as slow, so it is kept for the tests in which threads meet.
if(HARROW_SANITIZE MATCHES thread)
    list(FILTER test_files EXCLUDE REGEX "^(config|examples|core/(heap|observe|policy))/|interleavings")
    list(FILTER test_files EXCLUDE REGEX "^bench/(budgets|many_threads|scale|synthetic)|^cli/(bench|compare|curves|exit|findings|report|sweep|tune)")
endif()
# These are long only under a sanitizer, so there they wait for the long tests. For those on the simulated machine,
# which have the debug checks in every build, that also saves compiling the collector a second time.
if(HARROW_SANITIZE AND NOT HARROW_LONG_TESTS)
    list(FILTER test_files EXCLUDE REGEX "_sim_|^sim/|/(curves|scale|synthetic|tune|vm)_")
    set_target_properties(harrow-sim harrow_simulated harrow_simulated_test_support PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
if(HARROW_SANITIZE MATCHES thread AND NOT HARROW_LONG_TESTS)
    list(FILTER test_files EXCLUDE REGEX "/(generations|no_gc)_")
endif()
# The tests in tests/guest need the machine that ci/guest.sh boots, so ctest does not know them.
add_custom_target(guest_tests)
foreach(file ${test_files})
    if(NOT file MATCHES "^guest/")
        harrow_add_test(${file})
    elseif(file MATCHES "\\.c$")
        harrow_add_test_program(${file} EXCLUDE_FROM_ALL)
        add_dependencies(guest_tests ${program})
    endif()
endforeach()
