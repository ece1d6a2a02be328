# The language, warnings and sanitizers that every target shares.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ${PROJECT_IS_TOP_LEVEL})

add_compile_definitions(_GNU_SOURCE)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

# The collector reads the program's memory through types of its own.
add_compile_options(-fno-strict-aliasing)
# Compaction counts bits for every reference. Every x86-64 processor since 2008 has the instruction.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_compile_options(-mpopcnt)
endif()

# Only our presets make warnings errors: a user's compiler may know warnings that ours does not.
add_compile_options(-Wall -Wextra)

if(HARROW_SANITIZE)
    add_compile_options(-fsanitize=${HARROW_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1)
    add_link_options(-fsanitize=${HARROW_SANITIZE})
    # Verify only reads the heap, in a pause, and sanitizing that is half of the tests' time.
    if(NOT HARROW_LONG_TESTS)
        set_source_files_properties(core/collect/verify.c PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-O2")
    endif()
endif()
