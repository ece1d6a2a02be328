# The executables: harrow, harrowd, harrow-micro and the examples.

# jemalloc is the executables' malloc, unless a sanitizer brings its own. The libraries never link it, as they
# could then not be loaded with dlopen.
add_library(harrow_malloc INTERFACE)
if(NOT HARROW_SANITIZE)
    pkg_check_modules(jemalloc REQUIRED jemalloc)
    target_compile_definitions(harrow_malloc INTERFACE HARROW_USES_JEMALLOC)
    target_link_libraries(harrow_malloc INTERFACE
                          -Wl,--push-state,--no-as-needed ${jemalloc_LINK_LIBRARIES} -Wl,--pop-state)
endif()

# The simulated machine has its own build of the first group, and shares the second.
harrow_glob(heap_tool_sources bench/*.c bench/workloads/*.c tools/stress/*.c tools/run/measure.c
            tools/run/parallelism.c)
harrow_glob(plain_tool_sources tools/*/*.c)
list(REMOVE_ITEM plain_tool_sources ${heap_tool_sources})
add_library(harrow_plain_tools OBJECT ${plain_tool_sources})
target_link_libraries(harrow_plain_tools PRIVATE ${library_dependencies})
harrow_add_archive(harrow_tools SOURCES ${heap_tool_sources} $<TARGET_OBJECTS:harrow_plain_tools> USES harrow_internal)

find_file(HARROW_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, from Debian's libjs-chart.js")
harrow_embed(harrow_tools web_chart_library ${HARROW_CHART_JS})
harrow_embed(harrow_tools web_chart_licence tools/report/web/chart-licence.txt)
harrow_embed(harrow_tools web_charts_js tools/report/web/charts.js)
harrow_embed(harrow_tools web_style_css tools/report/web/style.css)
harrow_embed(harrow_tools web_report_html tools/report/web/report.html)
foreach(script layout logs results scaling report)
    harrow_embed(harrow_tools web_${script}_js tools/report/web/${script}.js)
endforeach()

harrow_glob(cli_sources cli/*.c)
add_executable(harrow ${cli_sources})
target_link_libraries(harrow PRIVATE harrow_malloc harrow_tools)
# `harrow dotnet` finds the plug-in by its place relative to the program.
include(GNUInstallDirs)
file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(harrow PRIVATE HARROW_BINDIR_TO_LIBDIR="${bindir_to_libdir}")
add_dependencies(harrow harrow_dotnet)

if(HARROW_DAEMON)
    pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.74)
    harrow_glob(daemon_sources daemon/*.c)
    add_executable(harrowd ${daemon_sources})
    target_link_libraries(harrowd PRIVATE harrow_malloc harrow_tools PkgConfig::microhttpd)
    harrow_embed(harrowd web_dashboard_html daemon/web/dashboard.html)
    harrow_embed(harrowd web_dashboard_css daemon/web/dashboard.css)
    foreach(script dashboard daemon form heaps names programs runs subject table views)
        harrow_embed(harrowd web_${script}_js daemon/web/${script}.js)
    endforeach()
endif()

harrow_glob(micro_sources bench/micro/*.cc)
if(micro_sources AND HARROW_MICROBENCHMARKS)
    enable_language(CXX)
    find_package(benchmark REQUIRED)
    add_executable(harrow-micro ${micro_sources})
    target_link_libraries(harrow-micro PRIVATE harrow_malloc harrow_tools benchmark::benchmark_main)
endif()

# The examples see only the public API.
add_executable(harrow-quickstart examples/quickstart.c)
target_link_libraries(harrow-quickstart PRIVATE harrow::static)

harrow_glob(lisp_sources examples/lisp/*.c)
add_executable(harrow-lisp ${lisp_sources})
target_link_libraries(harrow-lisp PRIVATE harrow::static)

harrow_glob(vm_sources examples/vm/*.c)
add_executable(harrow-vm ${vm_sources})
target_link_libraries(harrow-vm PRIVATE harrow::static)
# A script builds this host of the machine. The target only puts its flags on record, for clang-tidy.
add_library(harrow_vm_host OBJECT EXCLUDE_FROM_ALL tests/examples/vm_host.c)
