/* Stands in for LTTng 2.12, which the runtime is built for and Debian no longer has. It is both of the
 * libraries that the runtime's provider opens. A session prints the name of each of the collector's events.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)

struct probe {
    void (*call)(const char *name);
    const char *name;
};

struct tracepoint {
    const char *name;
    int is_enabled;
    struct probe *probes; /* up to an empty one */
};

static struct tracepoint *const *tracepoints;
static int tracepoint_count;

static void print_name(const char *name) {
    (void)puts(strchr(name, ':') + 1);
}

void start_session(void) {
    for (int i = 0; i < tracepoint_count; i++) {
        struct tracepoint *point = tracepoints[i];
        if (point->is_enabled || !strstr(point->name, "GC") ||
            !(point->probes = calloc(2, sizeof *point->probes)))
            continue;
        point->probes[0] = (struct probe){print_name, point->name};
        point->is_enabled = 1;
    }
}

int tracepoint_register_lib(struct tracepoint *const *all, int count) {
    tracepoints = all, tracepoint_count = count;
    if (getenv("SESSION_IS_OPEN"))
        start_session();
    return 0;
}

int tracepoint_unregister_lib(void) {
    return 0;
}

int lttng_probe_register(void) {
    return 0;
}

void lttng_probe_unregister(void) {}

void tp_rcu_read_lock_bp(void) {}

void tp_rcu_read_unlock_bp(void) {}

void *tp_rcu_dereference_sym_bp(void *pointer) {
    return pointer;
}
