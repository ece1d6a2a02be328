/* See workstation.h. */
#include "workstation-gc/workstation.h"

#include "core/collect/pause.h"

static unsigned home_heap(void *self) {
    (void)self;
    return 0;
}

static enum outcome collect(void *self, struct request request) {
    return collect_blocking(self, &request);
}

bool workstation_attach(struct collector *collector, bool concurrent) {
    (void)concurrent;
    collector->backend = (struct backend){
        .self = collector, .name = "workstation", .home_heap = home_heap, .collect = collect};
    return true;
}
