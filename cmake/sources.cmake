# Finding sources by folder.

# Sets `result` to the files that match the patterns, which are relative to the top of the source tree.
function(harrow_glob result)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    file(GLOB files CONFIGURE_DEPENDS ${ARGN})
    set(${result} ${files} PARENT_SCOPE)
endfunction()

# An archive for use inside the build: whatever links it takes only the objects that it needs.
function(harrow_add_archive name)
    cmake_parse_arguments(PARSE_ARGV 1 archive "" "" "SOURCES;USES")
    if(archive_SOURCES)
        add_library(${name} STATIC ${archive_SOURCES})
        target_link_libraries(${name} PUBLIC ${archive_USES})
    else()
        add_library(${name} INTERFACE)
        target_link_libraries(${name} INTERFACE ${archive_USES})
    endif()
endfunction()

# Gives `target` the text of `file`, as `extern const char symbol[]`. It is rebuilt when the file changes.
function(harrow_embed target symbol file)
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
__asm__(".pushsection .rodata; .globl @symbol@; .hidden @symbol@; @symbol@: .incbin \"@file@\"; .byte 0; .popsection");
]])
    set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
    target_sources(${target} PRIVATE ${source})
endfunction()
