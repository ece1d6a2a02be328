# The libFuzzer targets in tests/fuzz. ctest runs each briefly, from a fixed seed. To search for longer:
#
#     build-fuzz/tests/json_fuzzer -dict=tests/fuzz/words.dict -max_total_time=600
if(NOT HARROW_FUZZERS)
    # Never built, but it tells clang-tidy and editors how the files are compiled.
    harrow_glob(fuzzer_sources tests/fuzz/*.c)
    add_library(harrow_fuzzer_sources OBJECT EXCLUDE_FROM_ALL ${fuzzer_sources})
    return()
endif()

harrow_glob(fuzzed_sources config/*.c os/messages.c os/signals.c os/check.c control/protocol.c control/patch.c)
harrow_add_archive(harrow_fuzzed_config SOURCES ${fuzzed_sources} USES ${library_dependencies})
target_compile_options(harrow_fuzzed_config PUBLIC -fsanitize=fuzzer-no-link)
add_custom_target(fuzzers)

# The arguments after `runs` are patterns for the inputs to start from.
function(harrow_add_fuzzer name runs)
    add_executable(${name} tests/fuzz/${name}.c)
    target_link_libraries(${name} PRIVATE harrow_fuzzed_config -fsanitize=fuzzer)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_dependencies(fuzzers ${name})

    harrow_glob(seeds ${ARGN})
    list(JOIN seeds "," seeds)
    add_test(NAME fuzz/${name} COMMAND ${name} -seed=1 -runs=${runs} -max_len=1024 -seed_inputs=${seeds}
                                       -dict=${PROJECT_SOURCE_DIR}/tests/fuzz/words.dict)
    set_tests_properties(fuzz/${name} PROPERTIES TIMEOUT ${test_timeout_s} LABELS fuzz)
endfunction()

harrow_add_fuzzer(value_fuzzer 50000 tests/fuzz/seeds/*.txt)
harrow_add_fuzzer(json_fuzzer 30000 tests/fuzz/seeds/*.json config/profiles/*.json)
harrow_add_fuzzer(xml_fuzzer 30000 tests/fuzz/seeds/*.xml)
harrow_add_fuzzer(control_fuzzer 50000 tests/fuzz/seeds/*.request)
target_link_libraries(control_fuzzer PRIVATE harrow_internal)
