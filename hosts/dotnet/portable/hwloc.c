/* hwloc for the portable plug-in, which has no library of its own and must load where the system has none.
 *
 * Only a machine that the environment describes is read by hwloc, so the system's library is opened when that
 * is asked for. These hidden functions pass on the calls of numa/described.c, which makes none before it has
 * asked for the version. Only the thread that starts the runtime enters. */
#include "os/messages.h"

#include <dlfcn.h>
#include <hwloc.h>

static void *library;

#define THEIRS(function) ((__typeof__(function) *)dlsym(library, #function))

unsigned hwloc_get_api_version(void) {
    if (library || (library = dlopen("libhwloc.so.15", RTLD_NOW | RTLD_LOCAL)))
        return THEIRS(hwloc_get_api_version)();
    report_warning("ignored: HWLOC_SYNTHETIC and HWLOC_XMLFILE, which need hwloc 2: %s", dlerror());
    return 0;
}

int hwloc_topology_init(hwloc_topology_t *topology) {
    return THEIRS(hwloc_topology_init)(topology);
}

int hwloc_topology_set_flags(hwloc_topology_t topology, unsigned long flags) {
    return THEIRS(hwloc_topology_set_flags)(topology, flags);
}

int hwloc_topology_set_type_filter(hwloc_topology_t topology, hwloc_obj_type_t type,
                                   enum hwloc_type_filter_e filter) {
    return THEIRS(hwloc_topology_set_type_filter)(topology, type, filter);
}

int hwloc_topology_load(hwloc_topology_t topology) {
    return THEIRS(hwloc_topology_load)(topology);
}

int hwloc_topology_is_thissystem(hwloc_topology_t topology) {
    return THEIRS(hwloc_topology_is_thissystem)(topology);
}

void hwloc_topology_destroy(hwloc_topology_t topology) {
    THEIRS(hwloc_topology_destroy)(topology);
}

int hwloc_get_type_depth(hwloc_topology_t topology, hwloc_obj_type_t type) {
    return THEIRS(hwloc_get_type_depth)(topology, type);
}

unsigned hwloc_get_nbobjs_by_depth(hwloc_topology_t topology, int depth) {
    return THEIRS(hwloc_get_nbobjs_by_depth)(topology, depth);
}

hwloc_obj_t hwloc_get_obj_by_depth(hwloc_topology_t topology, int depth, unsigned idx) {
    return THEIRS(hwloc_get_obj_by_depth)(topology, depth, idx);
}

int hwloc_obj_type_is_dcache(hwloc_obj_type_t type) {
    return THEIRS(hwloc_obj_type_is_dcache)(type);
}

int hwloc_bitmap_isset(hwloc_const_bitmap_t bitmap, unsigned id) {
    return THEIRS(hwloc_bitmap_isset)(bitmap, id);
}

int hwloc_bitmap_weight(hwloc_const_bitmap_t bitmap) {
    return THEIRS(hwloc_bitmap_weight)(bitmap);
}
