/* Sets the machine's memory against the control group's limit. No state; any thread may enter. */
#include "os/memory_status.h"

#include "os/cgroup.h"
#include "os/kernel_file.h"

#include <unistd.h>

static struct memory_status read_physical_memory(const char *root) {
    char text[KERNEL_TEXT_BYTES];
    uint64_t total_kib;
    /* Without /proc, as in a bare chroot, the size is still known but the load is not. */
    if (!kernel_file_read(root, "proc/meminfo", text, sizeof text) ||
        !kernel_text_field(text, "MemTotal:", &total_kib))
        return (struct memory_status){.total_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize()};

    uint64_t available_kib = total_kib;
    kernel_text_field(text, "MemAvailable:", &available_kib);
    return (struct memory_status){
        .total_bytes = total_kib * 1024,
        .used_bytes = available_kib < total_kib ? (total_kib - available_kib) * 1024 : 0,
    };
}

struct memory_status memory_status_read(const char *root) {
    struct memory_status physical = read_physical_memory(root);
    struct cgroup_memory group = cgroup_read_memory(root);
    physical.margin =
        (struct memory_margin){physical.total_bytes, physical.total_bytes - physical.used_bytes};
    if (group.margin.available_bytes < physical.margin.available_bytes)
        physical.margin = group.margin;
    if (group.limit_bytes >= physical.total_bytes)
        return physical;
    return (struct memory_status){
        .total_bytes = group.limit_bytes,
        .used_bytes = group.used_bytes < group.limit_bytes ? group.used_bytes : group.limit_bytes,
        .limited_by_cgroup = true,
        .margin = physical.margin,
    };
}

size_t memory_peak_resident_bytes(void) {
    uint64_t peak_kib = 0; /* getrusage would count what the parent had when it forked */
    kernel_file_read_field("/proc/self", "status", "VmHWM:", &peak_kib);
    return peak_kib * 1024;
}
