/* os/memory_status.h on the simulated machine, which has this process to itself. */
#include "os/memory_status.h"

#include "os/sim/state.h"

static const size_t total_bytes = (size_t)32 << 30;

struct memory_status memory_status_read(const char *root) {
    (void)root;
    size_t used_bytes = smaller(memory_resident_bytes(false), total_bytes);
    return (struct memory_status){total_bytes, used_bytes, .margin = {total_bytes, total_bytes - used_bytes}};
}

size_t memory_peak_resident_bytes(void) {
    return memory_resident_bytes(true);
}
