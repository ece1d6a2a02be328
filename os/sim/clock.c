/* os/clock.h on the simulated machine. */
#include "os/sim/state.h"

uint64_t now_ns(void) {
    simulation_count(WORK_CLOCK, 1);
    simulation_await_turn();
    return simulation.current->time_ps / PS_PER_NS;
}

uint64_t calendar_ns(void) {
    return now_ns();
}

uint64_t thread_cpu_ns(void) {
    simulation_count(WORK_SYSTEM_CALL, 1);
    return simulation.current->cpu_ps / PS_PER_NS;
}

uint64_t process_cpu_ns(void) {
    simulation_count(WORK_SYSTEM_CALL, 1);
    return simulation.cpu_ps / PS_PER_NS;
}
