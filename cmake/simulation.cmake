# harrow-sim, and the library for tests that run on the simulated machine (os/sim/simulation.h).
# It is the collector compiled again, so that it counts its work, and always with debug checks.
harrow_glob(simulator_sources os/sim/*.c numa/sim/*.c)
list(TRANSFORM simulator_sources REPLACE "/sim/([^/]*)$" "/\\1" OUTPUT_VARIABLE replaced_sources)
set(simulated_sources ${collector_sources} ${native_host_sources} ${heap_tool_sources})
list(REMOVE_ITEM simulated_sources ${replaced_sources})

harrow_add_archive(harrow_simulated USES ${library_dependencies}
                   SOURCES ${simulator_sources} ${simulated_sources} $<TARGET_OBJECTS:harrow_config>
                           $<TARGET_OBJECTS:harrow_plain_tools>)
target_compile_definitions(harrow_simulated PUBLIC HARROW_SIMULATED)
target_compile_options(harrow_simulated PUBLIC -UNDEBUG)
# Binding a function at its first call would leave words on the stack that differ from one processor to another.
target_link_options(harrow_simulated INTERFACE LINKER:--wrap=main,-z,now)
# All threads use the simulator's state with no lock, and it switches stacks behind a sanitizer's back.
if(HARROW_SANITIZE)
    set_source_files_properties(${simulator_sources} PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fno-builtin;-O2")
endif()

# Not on jemalloc, which goes by the real clock.
harrow_glob(sim_cli_sources cli/sim/*.c cli/commands.c cli/options.c cli/bench_command.c cli/stress_command.c)
add_executable(harrow-sim ${sim_cli_sources})
target_link_libraries(harrow-sim PRIVATE harrow_simulated)
